/* What came of a message that has been applied: its losses, and whether it was of any use. */
#include "intake_state.h"

static bool gives_anything(const struct decoded *decoded)
{
    for (size_t i = 0; i < decoded->record_count; i++)
        if (decoded->records[i].field_count || decoded->records[i].remove ||
            decoded->records[i].book)
            return true;
    return false;
}

/* What `where` passes over is no fault. */
static const struct skip *first_fault(const struct decoded *decoded)
{
    for (size_t i = 0; i < decoded->skip_count; i++)
        if (decoded->skips[i].reason != SKIP_FILTERED)
            return &decoded->skips[i];
    return NULL;
}

static void judge_use(struct source_intake *source, const struct message *message,
                      const struct decoded *decoded, const struct reconcile_tally *tally)
{
    struct source_health *health = &source->health;
    bool is_empty = decoded && !gives_anything(decoded);
    const struct skip *fault = is_empty ? first_fault(decoded) : NULL;
    /* The named fields may be rare, so such a message is counted but not unusable. */
    losses_add(&source->losses, message, LOSS_NO_FIELDS,
               is_empty && !fault && decoded->record_count && source->names_fields);
    /* Once the path has found records, a message without any is taken for a heartbeat. */
    if (fault && fault->reason == SKIP_NO_RECORDS && health->has_been_usable)
        return;
    if (fault) {
        struct buf reason = {0};
        if (health_wants_reason(health))
            skip_describe(fault, &reason);
        health_note_unusable(health, reason.len ? buf_text(&reason) : "");
        buf_fini(&reason);
    } else if (!decoded && message->content.key.len == 0) {
        health_note_unusable(health, loss_text(LOSS_NO_VALUE));
    } else if (message->has_stray_fields) {
        health_note_unusable(health, "they are taken for tombstones; see value_field");
    } else if (decoded && tally->too_old && tally->too_old == decoded->record_count) {
        health_note_unusable(health, loss_text(LOSS_EXPIRED));
    } else if (decoded && (decoded->record_count || decoded->scope_count)) {
        health_note_usable(health);
    }
}

static void note_answer(struct source_intake *source, const struct message *message,
                        const struct decoded *decoded)
{
    struct slice owner = message->content.owner;
    struct applied_answer *answer = mem_alloc(sizeof *answer + owner.len);
    bool failed = decoded->record_count == 0 && decoded->skip_count > 0 &&
                  skip_is_error(decoded->skips[0].reason);
    *answer = (struct applied_answer){.usable = !failed, .owner_len = owner.len};
    answer->queued_count = reconciler_queued_count(source->stream->reconciler);
    if (owner.len)
        memcpy(answer->owner, owner.ptr, owner.len);
    list_init(&answer->link);
    list_append(&source->answers, &answer->link);
}

void outcome_note(struct source_intake *source, const struct message *message,
                  const struct decoded *decoded, struct reconcile_tally *tally)
{
    struct losses *losses = &source->losses;
    /* In a replay, old records are what one expects. */
    tally->too_old = source->queues.catching_up ? 0 : tally->too_old;
    if (decoded && decoded->skip_count)
        losses_add_skips(losses, message, decoded);
    losses_add_tally(losses, message, tally);
    if (tally->fields_refused)
        metric_add(source->stream->fields_refused, (double)tally->fields_refused);
    if (!decoded && message->content.key.len == 0)
        losses_add(losses, message, LOSS_NO_VALUE, 1);
    else if (!decoded && message->content.key.len > MESSAGE_KEY_BYTES_MAX)
        losses_add(losses, message, LOSS_LONG_TOMBSTONE, source->stream->reconciler != NULL);
    if (decoded && !source->stream->reconciler && decoded->record_count > MESSAGE_EVENTS_MAX)
        losses_add(losses, message, LOSS_TOO_MANY_EVENTS,
                   decoded->record_count - MESSAGE_EVENTS_MAX);
    if (decoded && message->origin == ORIGIN_LOAD)
        note_answer(source, message, decoded);
    else
        judge_use(source, message, decoded, tally);
    health_note_warnings(&source->health, source->decoder);
}
