/* A record passes these steps: may it be applied (its owner, what live messages have settled, its
 * order, max_keys)? Then its claim is brought up to date, and its fields are written. After the
 * last record of a snapshot, what was not named is removed. */
#include "ledger_state.h"

/* A mark is a ghost that remembers a live message about more than one known record. Its name starts
 * with a byte that UTF-8, and so a key, never holds. */
enum mark {
    MARK_SCOPE = 0xff,
    MARK_MESSAGE_KEY = 0xfe,
};

struct field_name {
    struct named named;
    uint16_t id;
};

/* One message on its way in. */
struct posting {
    struct ledger *ledger;
    struct ledger_feed *feed;
    struct account *account;
    struct batch *batch;
    const struct message *message;
    bool live;
    int64_t now_us;
    int64_t now_ms;
    int64_t sent_ms;  /* on the steady clock, so that a replay is judged as the live run was */
    size_t refreshed; /* records that were known, and have been updated */
    struct ledger_tally tally;
};

static bool is_settled(const struct claim *claim)
{
    return claim && claim->epoch == claim->account->epoch;
}

static void settle(struct claim *claim, bool whole)
{
    if (!is_settled(claim)) {
        claim->epoch = claim->account->epoch;
        claim->settled_whole = false;
        field_set_clear(&claim->settled);
    }
    claim->settled_whole |= whole;
}

static bool field_is_settled(const struct entry *entry, unsigned id)
{
    for (const struct claim *claim = entry->claims; claim; claim = claim->next)
        if (claim->alive && is_settled(claim) && field_set_has(&claim->settled, id))
            return true;
    return false;
}

static void remove_claim(struct posting *posting, struct claim *claim)
{
    if (claim->alive)
        batch_clear(ledger_pending(posting->ledger, posting->batch, claim->entry, posting->now_us),
                    posting->account->source);
    if (posting->live)
        settle(claim, true);
    claim_withdraw(claim, claim->has_order || (posting->live && posting->feed->rules.backfills),
                   posting->now_ms);
    account_forget_ghosts(posting->account, posting->now_ms, 2);
}

static struct name mark_name(struct ledger *ledger, enum mark mark, struct name name)
{
    ledger->mark_name.len = 0;
    buf_add_char(&ledger->mark_name, (char)mark);
    buf_add(&ledger->mark_name, name.name);
    return (struct name){name.owner, buf_slice(&ledger->mark_name)};
}

static void leave_mark(struct posting *posting, enum mark mark, struct name name)
{
    if (!posting->live || !posting->feed->rules.backfills)
        return;
    name = mark_name(posting->ledger, mark, name);
    struct entry *entry = named_find(&posting->ledger->book.entries, name);
    remove_claim(posting, claim_open(posting->account, entry, name));
}

static bool has_mark(struct posting *posting, enum mark mark, struct name name)
{
    name = mark_name(posting->ledger, mark, name);
    return is_settled(
        claim_find(posting->account, named_find(&posting->ledger->book.entries, name)));
}

/* Returns the id + 1, or 0 if the stream has no more. */
static uint16_t name_field(struct posting *posting, struct slice text)
{
    struct map *names = &posting->ledger->field_names;
    struct name name = {.name = text};
    struct field_name *known = named_find(names, name);
    if (!known && names->count < STREAM_FIELDS_MAX) {
        known = named_add(names, name, sizeof *known);
        known->id = (uint16_t)(names->count - 1);
        batch_notify(
            posting->batch,
            &(struct notice){.type = NOTICE_FIELD, .stream = posting->ledger->stream, .key = text});
    }
    return known ? known->id + 1 : 0;
}

static void write_fields(struct posting *posting, struct claim *claim, const struct record *record)
{
    unsigned source = posting->account->source;
    struct pending_record *update =
        ledger_pending(posting->ledger, posting->batch, claim->entry, posting->now_us);
    if (posting->feed->rules.mode != UPDATE_MERGE)
        batch_clear(update, source);
    for (size_t i = 0; i < record->field_count; i++) {
        const struct record_field *field = &record->fields[i];
        uint16_t *known = &posting->feed->field_ids[field->index];
        if (!*known && !(*known = name_field(posting, field->name))) {
            posting->tally.fields_refused++;
            continue;
        }
        unsigned id = *known - 1U;
        if (posting->live || !field_is_settled(claim->entry, id))
            batch_set(posting->batch, update, source, id, &field->value);
        if (posting->live && posting->ledger->backfills)
            field_set_add(&claim->settled, id);
    }
}

static void join_groups(struct posting *posting, struct claim *claim, const struct record *record)
{
    const struct ledger_rules *rules = &posting->feed->rules;
    struct account *account = posting->account;
    struct slice key = posting->message->content.key;
    claim->serial = posting->feed->serial;
    if (rules->mode == UPDATE_SNAPSHOT)
        group_join(&account->scopes, (struct name){record->owner, record->scope}, &claim->scope);
    else if (rules->loads_owners)
        group_join(&account->scopes, (struct name){record->owner, record->owner}, &claim->scope);
    /* The usual message key is the record's own, and needs no remembering. */
    if (record->owner.len == 0 && slice_equal(key, record->key))
        group_leave(&account->message_keys, &claim->message_key);
    else if (key.len && key.len <= MESSAGE_KEY_BYTES_MAX)
        group_join(&account->message_keys, (struct name){.name = key}, &claim->message_key);
}

static void postpone_expiry(struct posting *posting, struct entry *entry)
{
    int64_t expires_ms = posting->sent_ms + posting->ledger->ttl_ms;
    if (!entry->check.place) {
        deadlines_set(&posting->ledger->book.deadlines, &entry->check, expires_ms);
        entry->expires_ms = expires_ms;
    }
    entry->expires_ms = MAX(entry->expires_ms, expires_ms);
}

static bool is_outdated(const struct posting *posting, const struct claim *claim,
                        const struct record *record)
{
    return claim && claim->has_order && record->has_order && record->order < claim->order &&
           posting->sent_ms - claim->order_at_ms <= posting->feed->rules.order_window_ms;
}

static bool is_overruled(struct posting *posting, const struct claim *claim,
                         const struct record *record)
{
    if (is_settled(claim) && (claim->settled_whole || record->remove))
        return true;
    return has_mark(posting, MARK_SCOPE, (struct name){record->owner, record->scope});
}

/* May free entries. */
static bool make_room(struct posting *posting)
{
    struct ledger *ledger = posting->ledger;
    while (ledger->book.alive_entries >= ledger->max_keys)
        if (!ledger_expire_next(ledger, posting->batch, posting->now_us))
            return false;
    return true;
}

static bool admit_key(struct posting *posting)
{
    struct ledger *ledger = posting->ledger;
    if (ledger->ttl_ms && !ledger->replaying && posting->message->age_ms >= ledger->ttl_ms)
        return false;
    bool admitted = make_room(posting);
    posting->tally.keys_refused += !admitted;
    return admitted;
}

static void update_claim(struct posting *posting, struct claim *claim, const struct record *record)
{
    posting->refreshed += claim->alive;
    if (record->has_order && (posting->live || !is_settled(claim))) {
        claim->has_order = true;
        claim->order = record->order;
        claim->order_at_ms = posting->sent_ms;
    }
    if (record->remove) {
        remove_claim(posting, claim);
        return;
    }
    claim_revive(claim);
    if (posting->live)
        settle(claim, posting->feed->rules.mode != UPDATE_MERGE);
    if (posting->ledger->ttl_ms)
        postpone_expiry(posting, claim->entry);
    join_groups(posting, claim, record);
    write_fields(posting, claim, record);
}

/* A record that is left out was named all the same, so a snapshot does not remove it. */
static void keep_claim(struct posting *posting, struct claim *claim)
{
    if (!claim)
        return;
    claim->serial = posting->feed->serial;
    if (claim->scope.group)
        list_append(&claim->scope.group->members, &claim->scope.link);
}

static void post_record(struct posting *posting, const struct record *record)
{
    struct name name = {record->owner, record->key};
    struct entry *entry = named_find(&posting->ledger->book.entries, name);
    struct claim *claim = claim_find(posting->account, entry);
    struct slice asked_for = posting->message->content.owner;
    if (asked_for.len && !slice_equal(asked_for, record->owner)) {
        posting->tally.strangers++;
    } else if (!posting->live && is_overruled(posting, claim, record)) {
        keep_claim(posting, claim);
    } else if ((posting->live || !is_settled(claim)) && is_outdated(posting, claim, record)) {
        posting->tally.outdated++;
        keep_claim(posting, claim);
    } else if (record->remove || (entry && entry->alive_claims) || admit_key(posting)) {
        update_claim(posting, claim_open(posting->account, entry, name), record);
    }
}

/* Those that this message named are at the end of the group, so the cost follows the others. */
static void sweep_scope(struct posting *posting, struct name scope)
{
    for (struct group *group; (group = named_find(&posting->account->scopes, scope));) {
        struct claim *claim = CONTAINER_OF(group->members.next, struct claim, scope.link);
        if (claim->serial == posting->feed->serial)
            break;
        if (!posting->live && is_settled(claim))
            keep_claim(posting, claim);
        else
            remove_claim(posting, claim);
    }
    leave_mark(posting, MARK_SCOPE, scope);
}

static bool lost_records(const struct decoded *decoded)
{
    for (size_t i = 0; i < decoded->skip_count; i++)
        if (skip_is_error(decoded->skips[i].reason))
            return true;
    return false;
}

static void sweep(struct posting *posting, const struct decoded *decoded)
{
    /* A snapshot that is old throughout says nothing about what is gone now. */
    if (posting->tally.outdated && !posting->refreshed)
        return;
    struct slice asked_for = posting->message->content.owner;
    for (size_t i = 0; i < decoded->scope_count; i++) {
        const struct record_scope *scope = &decoded->scopes[i];
        if (!asked_for.len || slice_equal(asked_for, scope->owner))
            sweep_scope(posting, (struct name){scope->owner, scope->scope});
    }
    /* An owner's answer is all that they hold: the rest went while we were not listening. */
    if (asked_for.len && !lost_records(decoded) && !posting->tally.strangers)
        sweep_scope(posting, (struct name){asked_for, asked_for});
}

/* The oldest claim that an earlier message left under this message's key. */
static struct claim *fed_earlier(struct posting *posting)
{
    struct name name = {.name = posting->message->content.key};
    struct group *group = named_find(&posting->account->message_keys, name);
    if (!group)
        return NULL;
    struct claim *claim = CONTAINER_OF(group->members.next, struct claim, message_key.link);
    return claim->serial == posting->feed->serial ? NULL : claim;
}

static void post_records(struct posting *posting, const struct decoded *decoded)
{
    struct name key = {.name = posting->message->content.key};
    if (!posting->live && has_mark(posting, MARK_MESSAGE_KEY, key))
        return;
    for (size_t i = 0; i < decoded->record_count; i++)
        post_record(posting, &decoded->records[i]);
    sweep(posting, decoded);
    if (posting->live && decoded->record_count > posting->tally.outdated)
        for (struct claim *claim; (claim = fed_earlier(posting));)
            group_leave(&posting->account->message_keys, &claim->message_key);
}

static void post_tombstone(struct posting *posting)
{
    struct name key = {.name = posting->message->content.key};
    if (key.name.len == 0 || key.name.len > MESSAGE_KEY_BYTES_MAX)
        return;
    for (struct claim *claim; (claim = fed_earlier(posting));)
        remove_claim(posting, claim);
    struct entry *entry = named_find(&posting->ledger->book.entries, key);
    struct claim *claim = claim_open(posting->account, entry, key);
    if (!claim->message_key.group)
        remove_claim(posting, claim);
    leave_mark(posting, MARK_MESSAGE_KEY, key);
}

struct ledger_tally ledger_apply(struct ledger_feed *feed, struct batch *batch,
                                 const struct message *message, const struct decoded *decoded,
                                 int64_t now_us)
{
    struct posting posting = {.ledger = feed->ledger,
                              .feed = feed,
                              .account = &feed->account,
                              .batch = batch,
                              .message = message,
                              .live = message->origin == ORIGIN_LIVE,
                              .now_us = now_us,
                              .now_ms = now_us / 1000,
                              .sent_ms = now_us / 1000 - message->age_ms};
    feed->serial++;
    if (decoded)
        post_records(&posting, decoded);
    else
        post_tombstone(&posting);
    return posting.tally;
}
