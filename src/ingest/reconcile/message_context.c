/* A message is applied in the phases of message_context.h. A record then meets these tests in turn:
 *
 *   - Is it the owner's that a load was for?
 *   - After a broker stepped back: is it a repeat that has nothing to mend (step_back.h)?
 *   - Is it, or its list, older by `order_by` than what is held?
 *   - Is it from a seed or load, while a message has removed or replaced the key?
 *   - Is there room for a new key?
 *
 * A record that passes may still be late: another partition has given a later message about its
 * key, scope or message key. It is written all the same, and what that later message removed stays
 * removed, because it may have overwritten the field of another source. */
#include "message_context.h"

#include "expiry.h"
#include "key_fields.h"
#include "packed_keys.h"
#include "step_back.h"

enum order_verdict {
    ORDER_NEITHER,
    ORDER_LOWER,
    ORDER_HIGHER,
};

static unsigned source_of(const struct message_context *context)
{
    return context->message->source;
}

static bool is_backfill(const struct message_context *context)
{
    return stamp_is_backfill(context->stamp);
}

/* Whether something that this message's source wrote earlier stands against it. */
static bool stands(const struct message_context *context, struct stamp held)
{
    return known_keys_outranks(context->known, source_of(context), held, context->stamp);
}

static struct name message_key(const struct message_context *context)
{
    /* A message key stands for no one bar. */
    bool is_for_bars = context->source->rules.totals->period_count > 0;
    struct slice key = is_for_bars ? SLICE("") : context->message->given.content.key;
    return (struct name){.name = key.len <= MESSAGE_KEY_BYTES_MAX ? key : SLICE("")};
}

static struct slice loaded_owner(const struct message_context *context)
{
    return context->message->given.content.owner;
}

static bool is_stranger(const struct message_context *context, struct slice owner)
{
    return loaded_owner(context).len && !slice_equal(loaded_owner(context), owner);
}

static struct key_entry *find_key(const struct message_context *context,
                                  const struct decoded_record *record)
{
    return packed_keys_find(context->known, (struct name){record->owner, record->key});
}

static struct key_entry *key_of(const struct message_context *context,
                                const struct group_member *member)
{
    return packed_keys_open(context->known, member->key);
}

static enum order_verdict compare_order(const struct message_context *context,
                                        const struct accepted_order *held, bool has_order,
                                        long double order)
{
    if (!held || !has_order || order == held->value)
        return ORDER_NEITHER;
    int64_t later_ms = context->stamp.time_ms - held->stamp.time_ms;
    int64_t window_ms = context->source->rules.order_window_ms;
    if (order > held->value)
        return llabs(later_ms) <= window_ms ? ORDER_HIGHER : ORDER_NEITHER;
    /* Only a live message can show that a counter has restarted; a seed may simply be old. */
    bool old_seed =
        context->message->given.origin == ORIGIN_SEED && !stamp_is_backfill(held->stamp);
    return old_seed || later_ms <= window_ms ? ORDER_LOWER : ORDER_NEITHER;
}

static enum order_verdict compare_record(const struct message_context *context,
                                         const struct source_entry *entry,
                                         const struct decoded_record *record)
{
    /* A seed fills in the fields that live messages have not set, however old it is. */
    if (!entry || (is_backfill(context) && stands(context, entry->last)))
        return ORDER_NEITHER;
    return compare_order(context, entry->order, record->has_order, record->order);
}

static void accept_order(struct accepted_order **held, long double order, struct stamp stamp)
{
    if (!*held)
        *held = mem_alloc(sizeof **held);
    **held = (struct accepted_order){order, stamp};
}

static void finish_key(const struct message_context *context, struct key_entry *key)
{
    struct known_keys *known = context->known;
    bool held = known->held_sources >> source_of(context) & 1 && !is_backfill(context);
    key->arrived_us = context->message->arrived_us;
    known_keys_list(known, key, held ? CHANGES_HELD : CHANGES_QUEUED);
    known_keys_settle(known, key, context->stamp.time_ms);
}

static void clear_source(const struct message_context *context, struct key_entry *key,
                         struct source_entry *entry, struct stamp stamp)
{
    key_fields_clear(&(struct field_write){context->known, key, entry->source, stamp});
    if (!known_keys_outranks(context->known, entry->source, entry->cleared, stamp))
        entry->cleared = stamp;
}

static void remove_key(const struct message_context *context, struct key_entry *key,
                       struct stamp stamp)
{
    struct source_entry *entry = source_entry_open(key, source_of(context));
    key->depends_on_others |= stamps_are_apart(entry->last, context->stamp);
    clear_source(context, key, entry, stamp);
    if (known_keys_outranks(context->known, entry->source, entry->last, stamp)) {
        key_group_keep(entry->scope, context->serial);
        key_group_keep(entry->message_key, context->serial);
    } else {
        entry->last = stamp;
        source_entry_leave_groups(context->known, entry);
        if (context->phase != PHASE_RECORDS)
            known_keys_tell_dropped(context->known, entry->source, named_name(&key->named));
    }
    finish_key(context, key);
}

/* For a key that goes with its scope or message key. The removal is dated like the key's own last
 * message, as a late one may yet show that it had moved to another group. */
static void remove_member(const struct message_context *context, const struct group_member *member)
{
    struct stamp last = source_entry_find(key_of(context, member), source_of(context))->last;
    bool as_it_comes = is_backfill(context) || stamp_is_backfill(last);
    last.epoch = context->stamp.epoch;
    remove_key(context, key_of(context, member), as_it_comes ? context->stamp : last);
}

static bool is_left_alone(const struct message_context *context, const struct group_member *member)
{
    return context->message->is_repeat &&
           !step_back_is_rebuilding(key_of(context, member), context->message);
}

/* Records */

static struct name scope_name(const struct record_scope *scope)
{
    return (struct name){scope->owner, scope->scope};
}

static void join_groups(struct message_context *context, struct key_entry *key,
                        struct source_entry *entry, const struct decoded_record *record)
{
    struct key_groups *groups = &context->known->groups;
    struct source_memory *source = context->source;
    if (context->decoded->scope_count)
        key_group_join(groups, &source->scopes,
                       scope_name(&context->decoded->scopes[record->scope_index]), &entry->scope,
                       &key->named, context->serial);
    else if (source->rules.loads_owners)
        key_group_join(groups, &source->scopes, (struct name){record->owner, record->owner},
                       &entry->scope, &key->named, context->serial);
    /* The usual message key is the record's own, and needs no remembering. */
    struct name name = message_key(context);
    if (record->owner.len == 0 && slice_equal(name.name, record->key))
        key_group_leave(groups, &entry->message_key);
    else if (name.name.len)
        key_group_join(groups, &source->message_keys, name, &entry->message_key, &key->named,
                       context->serial);
}

/* What a deriver gives holds all that it gave before, so it is no older, whatever its message's
 * date. Or one message with an old date would make a whole book, bar or total expire. */
static bool builds_on_later(const struct message_context *context, const struct source_entry *entry)
{
    return context->source->rules.deriver && !is_backfill(context) &&
           !stamp_is_backfill(entry->last) &&
           entry->last.time_ms > MAX(context->stamp.time_ms, entry->cleared.time_ms);
}

static void update_key(struct message_context *context, struct key_entry *key,
                       const struct decoded_record *record, struct stamp stamp, bool is_superseded)
{
    struct known_keys *known = context->known;
    struct source_entry *entry = source_entry_open(key, source_of(context));
    int64_t updated_ms = context->stamp.time_ms;
    if (builds_on_later(context, entry))
        updated_ms = stamp.time_ms = entry->last.time_ms;
    struct field_write write = {
        known,
        key,
        entry->source,
        stamp,
        .is_late = known_keys_outranks(known, entry->source, entry->last, stamp),
        .is_removed =
            is_superseded || known_keys_outranks(known, entry->source, entry->cleared, stamp)};
    if (context->source->rules.mode != UPDATE_MERGE || record->is_snapshot || is_superseded)
        clear_source(context, key, entry, stamp);
    key_fields_write(&write, record, &context->tally);
    expiry_note_update(known, key, updated_ms, context->message->may_have_waited_ms);
    if (!write.is_late) {
        entry->last = stamp;
        if (is_superseded)
            source_entry_leave_groups(known, entry);
        else
            join_groups(context, key, entry, record);
    }
    finish_key(context, key);
}

static bool sets_any_field(const struct decoded_record *record)
{
    for (size_t i = 0; i < record->field_count; i++)
        if (!value_is_gone(&record->fields[i].value))
            return true;
    return false;
}

/* The stream's time may lag behind this message, and a key that has expired by then gives way. */
static bool admit_key(struct message_context *context)
{
    struct known_keys *known = context->known;
    while (known->alive_count >= context->max_keys) {
        if (!expiry_step(known, context->stamp.time_ms)) {
            known->keys_depend_on_others = true;
            context->tally.keys_refused++;
            return false;
        }
    }
    context->tally.too_old +=
        known->ttl_ms && context->stamp.time_ms + known->ttl_ms <= context->message->now_ms;
    return true;
}

static bool is_old_list(const struct list_verdict *verdict)
{
    return verdict->any_lower && !verdict->any_higher;
}

static void apply_record(struct message_context *context, const struct decoded_record *record)
{
    static const struct list_verdict no_list;
    const struct list_verdict *list =
        context->decoded->scope_count ? &context->verdicts[record->scope_index] : &no_list;
    struct key_entry *key = find_key(context, record);
    struct source_entry *entry = source_entry_find(key, source_of(context));
    if (entry) {
        key_group_keep(entry->message_key, context->serial);
        key->depends_on_others |= stamps_are_apart(entry->last, context->stamp);
    }
    bool is_spent =
        context->message->is_repeat && !step_back_admits(context->known, key, context->message);
    enum order_verdict order = compare_record(context, entry, record);
    if (is_spent || is_old_list(list) || order == ORDER_LOWER) {
        context->tally.outdated++;
        return;
    }
    if (entry && context->message->is_repeat &&
        step_back_is_of_earlier_life(key, context->message)) {
        if (record->has_order)
            accept_order(&entry->order, record->order, context->stamp);
        context->tally.outdated++;
        finish_key(context, key);
        return;
    }
    bool is_superseded = context->is_superseded || list->is_superseded;
    bool is_outranked = is_backfill(context) &&
                        (is_superseded ||
                         (entry && stands(context, record->remove ? entry->last : entry->cleared)));
    bool adds_key = !(key && key->live_count) && !is_superseded && sets_any_field(record);
    context->tally.outdated += is_outranked;
    if (is_outranked || (adds_key && !context->message->is_repeat && !admit_key(context))) {
        known_keys_tell_dropped(context->known, source_of(context),
                                (struct name){record->owner, record->key});
        return;
    }
    if (!key)
        key = known_keys_add(context->known, (struct name){record->owner, record->key},
                             source_of(context));
    entry = source_entry_open(key, source_of(context));
    bool is_late = stands(context, entry->last);
    if (record->has_order && (!is_late || order == ORDER_HIGHER))
        accept_order(&entry->order, record->order, context->stamp);
    /* A late update is stamped later than the one that it must not replace, so `order_by` wins. */
    struct stamp stamp = is_late && order == ORDER_HIGHER ? entry->last : context->stamp;
    if (record->remove)
        remove_key(context, key, stamp);
    else
        update_key(context, key, record, stamp, is_superseded);
}

/* Lists */

/* If not, `snapshot_when` picks the lists, and other records may come between them. */
static bool gives_only_lists(const struct message_context *context)
{
    return context->source->rules.mode == UPDATE_SNAPSHOT;
}

static void judge_lists(struct message_context *context)
{
    size_t count = context->decoded->scope_count;
    if (count > context->verdict_capacity) {
        context->verdicts = mem_resize(context->verdicts, count, sizeof *context->verdicts);
        context->verdict_capacity = count;
    }
    for (size_t i = 0; i < count; i++) {
        const struct record_scope *scope = &context->decoded->scopes[i];
        const struct key_group *group = named_find(&context->source->scopes, scope_name(scope));
        enum order_verdict order =
            compare_order(context, group ? group->order : NULL, scope->has_order, scope->order);
        context->verdicts[i] =
            (struct list_verdict){.any_lower = order == ORDER_LOWER,
                                  .is_superseded = group && stands(context, group->stamp) &&
                                                   (order != ORDER_HIGHER || is_backfill(context))};
    }
}

/* Where each record has its own order, a list is old if some record is, and none is newer. */
static void survey_record(struct message_context *context, const struct decoded_record *record)
{
    struct source_entry *entry = source_entry_find(find_key(context, record), source_of(context));
    if (!entry)
        return;
    key_group_keep(entry->scope, context->serial);
    if (!(gives_only_lists(context) || record->is_snapshot) || !context->decoded->scope_count ||
        context->decoded->scopes[record->scope_index].has_order)
        return;
    enum order_verdict order = compare_record(context, entry, record);
    context->verdicts[record->scope_index].any_lower |= order == ORDER_LOWER;
    context->verdicts[record->scope_index].any_higher |= order == ORDER_HIGHER;
}

/* Returns false if the list has named all that is left in the scope. */
static bool sweep_one(struct message_context *context, struct name scope,
                      const struct record_scope *ordered)
{
    struct group_member *member =
        key_group_unnamed(&context->source->scopes, scope, context->serial);
    if (!member)
        return false;
    const struct source_entry *entry =
        source_entry_find(key_of(context, member), source_of(context));
    bool is_newer =
        ordered ? !gives_only_lists(context) &&
                      compare_order(context, entry->order, true, ordered->order) == ORDER_LOWER
                : stands(context, entry->last);
    /* A later record that was merged leaves the fields from before this list to be removed. */
    bool keeps_older_fields =
        !ordered && !is_backfill(context) && context->source->rules.mode == UPDATE_MERGE;
    if (is_left_alone(context, member) || (is_newer && !keeps_older_fields))
        key_group_keep(member, context->serial);
    else if (is_newer)
        remove_key(context, key_of(context, member), context->stamp);
    else
        remove_member(context, member);
    return true;
}

static bool sweep_scope_step(struct message_context *context, size_t at)
{
    const struct record_scope *scope = &context->decoded->scopes[at];
    struct list_verdict *verdict = &context->verdicts[at];
    if (context->message->is_repeat)
        *verdict = (struct list_verdict){0};
    context->known->keys_depend_on_others |= is_old_list(verdict) || verdict->is_superseded;
    if (scope->is_partial || is_old_list(verdict) || verdict->is_superseded ||
        is_stranger(context, scope->owner))
        return false;
    if (sweep_one(context, scope_name(scope),
                  scope->has_order && !is_backfill(context) ? scope : NULL))
        return true;
    if (context->message->is_repeat)
        return false;
    struct key_group *group = key_group_stamp(&context->known->groups, &context->source->scopes,
                                              scope_name(scope), context->stamp);
    if (scope->has_order)
        accept_order(&group->order, scope->order, context->stamp);
    return false;
}

/* An owner's answer is all that they hold: the rest went while we were not listening. */
static bool is_whole_answer(const struct message_context *context)
{
    const struct decoded *decoded = context->decoded;
    bool whole = loaded_owner(context).len && !context->tally.strangers;
    for (size_t i = 0; whole && i < decoded->skip_count; i++)
        whole = !skip_is_error(decoded->skips[i].reason);
    for (size_t i = 0; whole && i < decoded->scope_count; i++)
        whole = !is_old_list(&context->verdicts[i]);
    return whole;
}

/* Returns whether there is more to sweep. After the scopes comes the owner of a load. */
static bool sweep_step(struct message_context *context)
{
    size_t count = context->decoded->scope_count;
    if (context->next < count) {
        context->next += !sweep_scope_step(context, context->next);
        return true;
    }
    if (context->next == count && !is_whole_answer(context))
        return false;
    context->next = count + 1;
    return sweep_one(context, (struct name){loaded_owner(context), loaded_owner(context)}, NULL);
}

/* Message keys */

static struct group_member *fed_earlier(const struct message_context *context)
{
    return key_group_unnamed(&context->source->message_keys, message_key(context), context->serial);
}

static bool regroup_step(struct message_context *context)
{
    bool replaces = context->source->message_keys.count && !is_backfill(context) &&
                    !context->message->is_repeat && !context->is_superseded &&
                    context->decoded->record_count > context->tally.outdated;
    struct group_member *member = replaces ? fed_earlier(context) : NULL;
    if (!member)
        return false;
    struct source_entry *entry = source_entry_find(key_of(context, member), source_of(context));
    key_of(context, member)->depends_on_others = true;
    if (stands(context, entry->last))
        key_group_keep(member, context->serial);
    else
        key_group_leave(&context->known->groups, &entry->message_key);
    return true;
}

static bool tombstone_step(struct message_context *context)
{
    struct name name = message_key(context);
    struct group_member *member = fed_earlier(context);
    if (member) {
        if (is_left_alone(context, member))
            key_group_keep(member, context->serial);
        else if (stands(context,
                        source_entry_find(key_of(context, member), source_of(context))->last))
            remove_key(context, key_of(context, member), context->stamp);
        else
            remove_member(context, member);
        return true;
    }
    bool is_repeat = context->message->is_repeat;
    if (!context->is_superseded && !is_repeat)
        key_group_stamp(&context->known->groups, &context->source->message_keys, name,
                        context->stamp);
    struct key_entry *key = packed_keys_find(context->known, name);
    struct source_entry *entry = source_entry_find(key, source_of(context));
    if (entry && !entry->message_key &&
        (!is_repeat || step_back_is_rebuilding(key, context->message)))
        remove_key(context, key, context->stamp);
    else if (!entry && !is_repeat && !context->known->names.per_owner)
        remove_key(context, key ? key : known_keys_add(context->known, name, source_of(context)),
                   context->stamp);
    return false;
}

void message_begin(struct message_context *context, const struct timed_message *message,
                   const struct decoded *decoded)
{
    const struct message *given = &message->given;
    struct source_memory *source = context->known->sources[message->source];
    context->serial++;
    context->message = message;
    context->decoded = decoded;
    context->source = source;
    /* What a deriver gives builds on all that it gave before, as if from one partition. */
    bool has_partition = given->partition && !source->rules.deriver;
    context->stamp =
        (struct stamp){message->time_ms, has_partition ? given->partition->id : message->source + 1,
                       given->origin == ORIGIN_LIVE ? source->epoch : 0};
    context->next = 0;
    context->tally = (struct reconcile_tally){0};
    const struct key_group *group = named_find(&source->message_keys, message_key(context));
    context->is_superseded = group && stands(context, group->stamp);
    if (!decoded) {
        context->phase = message_key(context).name.len ? PHASE_TOMBSTONE : PHASE_DONE;
    } else if (decoded->scope_count || loaded_owner(context).len) {
        judge_lists(context);
        context->phase = PHASE_SURVEY;
    } else {
        context->phase = PHASE_RECORDS;
    }
}

/* Returns whether the phase has more to do. */
static bool step_in_phase(struct message_context *context)
{
    if (context->phase == PHASE_SWEEP)
        return sweep_step(context);
    if (context->phase == PHASE_REGROUP)
        return regroup_step(context);
    if (context->phase == PHASE_TOMBSTONE)
        return tombstone_step(context);
    if (context->next == context->decoded->record_count)
        return false;
    const struct decoded_record *record = &context->decoded->records[context->next++];
    if (is_stranger(context, record->owner))
        context->tally.strangers += context->phase == PHASE_SURVEY;
    else if (context->phase == PHASE_SURVEY)
        survey_record(context, record);
    else
        apply_record(context, record);
    return context->next < context->decoded->record_count;
}

void message_step(struct message_context *context)
{
    if (step_in_phase(context))
        return;
    context->phase = context->phase < PHASE_REGROUP ? context->phase + 1 : PHASE_DONE;
    context->next = 0;
}
