/* "What has changed in this view since tick T?", as JSON. Snapshots, live deltas, catch-ups,
 * resumes, polls and changes of view all come from here.
 *
 * 1. begin() chooses between a snapshot and a delta, and lists the candidates.
 * 2. Records are written until the part is full. If some remain, the progress is kept and the next
 *    call goes on from there, with whatever the table holds by then.
 * 3. Only after the last part does the place move, and to the tick of step 1. What changed while
 *    the parts were sent is therefore sent again, and a reader cut off midway misses nothing.
 *
 * If the table forgets what the frame still needs, it starts again as a snapshot. The snapshot of a
 * poll goes on instead, since it might never end: its cursor is then too old for a delta. Where
 * going on would be wrong, the answer is cut. */
#include <stdlib.h>

#include "subscription.h"
#include "tickfan/base/number.h"
#include "tickfan/base/text.h"

enum {
    SCANNED_PER_PART = 4096,
    SHARED_BYTES_MAX = 4 * 1024 * 1024,
};

/* The last frame made, for the other clients that stand at the same place in the same tick. */
struct shared_frame {
    struct state_place from;
    struct state_place to;
    uint32_t offset; /* in the frame maker's `shared` */
    uint32_t len;
    int64_t oldest_us;
};

struct making {
    struct frame_maker *maker;
    struct subscription *subscription;
    struct selection *selection;
    struct frame_progress *progress;
    struct record_reading reading;
    const struct selector *rank; /* NULL unless the view is ranked */
    bool joined;
    bool certain; /* every candidate is known to be asked for, and to have been all along */
    int64_t oldest_us;
};

static bool is_snapshot(const struct frame_progress *progress)
{
    return progress->since == SINCE_NEVER;
}

static void drop_previous(struct frame_maker *maker, struct frame_progress *progress)
{
    if (progress->previous)
        selection_release(maker->selections, progress->previous);
    progress->previous = NULL;
}

void state_abandon(struct frame_maker *maker, struct subscription *subscription)
{
    struct frame_progress *progress = subscription->progress;
    if (!progress)
        return;
    drop_previous(maker, progress);
    if (progress->candidates.ids != maker->candidates)
        free(progress->candidates.ids);
    free(progress);
    subscription->progress = NULL;
}

/* Whether a delta can no longer be made. After a change of view, it is the earlier one that has to
 * know what the reader holds. */
static inline bool is_too_old(const struct selection *selection,
                              const struct frame_progress *progress)
{
    if (!progress->previous)
        return progress->since < selection_horizon(selection);
    return progress->since < selection_table_horizon(selection) ||
           progress->since < selection_horizon(progress->previous);
}

static void make_snapshot(struct making *making)
{
    drop_previous(making->maker, making->progress);
    making->progress->since = SINCE_NEVER;
    making->progress->target.codes = 0;
    making->subscription->place = (struct state_place){0};
}

static inline void list_candidates(struct making *making)
{
    struct frame_progress *progress = making->progress;
    struct candidates *candidates = &progress->candidates;
    *candidates = candidates_begin(making->maker->candidates, making->selection->owner_table);
    uint64_t since = progress->previous ? SINCE_NEVER : progress->since;
    selector_collect(making->selection->selector,
                     (struct standpoint){since, !progress->target.clusters}, candidates);
    if (!progress->previous)
        return;
    selection_refresh(progress->previous);
    const struct selector *before = progress->previous->selector;
    selector_collect(before, (struct standpoint){progress->since, true}, candidates);
    selector_collect(before, (struct standpoint){SINCE_NEVER, true}, candidates);
}

/* A ranked view needs a list, to hold its window. Only the view before it can be too large for one,
 * and a snapshot then says less than the difference would. */
static void avoid_scan(struct making *making)
{
    struct candidates *candidates = &making->progress->candidates;
    const struct owner_table *owner_table = making->selection->owner_table;
    if (owner_table->id_count > CANDIDATES_MAX) {
        make_snapshot(making);
        list_candidates(making);
        return;
    }
    candidates->scan = false;
    for (size_t id = 0; id < owner_table->id_count; id++)
        if (owner_table->records[id])
            candidates_add(candidates, owner_table->records[id]);
}

static void begin(struct making *making)
{
    struct frame_maker *maker = making->maker;
    struct frame_progress *progress = making->progress;
    const struct selection *selection = making->selection;
    const struct state_place *place = &making->subscription->place;
    uint32_t clusters = selection->region ? clusters_make(&maker->clusters, selection,
                                                          place->clusters != 0, maker->timing)
                                          : 0;
    if (is_too_old(selection, progress) || !clusters != !place->clusters)
        make_snapshot(making);
    progress->begun = true;
    progress->clusters_changed = clusters != place->clusters;
    progress->target.tick = maker->timing->tick;
    progress->target.clusters = clusters;

    list_candidates(making);
    struct candidates *candidates = &progress->candidates;
    if (making->rank) {
        if (candidates->scan)
            avoid_scan(making);
        order_begin(progress, making->rank);
    }
    /* Keys that come later are left to the next frame, or a growing table would have no end. */
    if (candidates->scan)
        candidates->count = selection->owner_table->id_count;
    const struct selector *asked = selection->selector;
    if (selection_is_restricted(selection) && !selection->query)
        asked = asked->inner;
    making->certain = asked->type->is_exact && !progress->previous && !candidates->scan;
}

/* How the record stands now, and how it stood in what the reader holds. */
static struct presence presence_of(const struct making *making, const struct record *record,
                                   size_t index)
{
    struct frame_progress *progress = making->progress;
    if (making->certain && selection_is_restricted(making->selection))
        return selector_grant_presence(making->selection->selector, record, progress->since);
    if (making->certain)
        return (struct presence){true, true, true};
    struct presence presence =
        selector_presence(making->selection->selector, record,
                          (struct standpoint){progress->since, !progress->target.clusters});
    if (making->rank)
        presence.now = order_keeps(progress, making->rank, record, index);
    if (!progress->previous)
        return presence;
    struct presence before = selector_presence(progress->previous->selector, record,
                                               (struct standpoint){progress->since, true});
    /* What an earlier token would have allowed by now was never the reader's. */
    struct allowance *allowance = progress->previous->allowance;
    if (before.ever && !before.always && allowance)
        before.ever =
            allowance_had_record(allowance, record, progress->since, progress->changed_tick);
    return (struct presence){presence.now, before.ever, before.always};
}

/* A record that was hidden for a while comes whole, and with `null` only for the fields that the
 * reader may hold. Any other patch would tell what happened to it meanwhile. */
static void add_patch(struct making *making, struct buf *out, struct record *record, bool whole)
{
    const struct frame_progress *progress = making->progress;
    struct allowance *allowance =
        (progress->previous ? progress->previous : making->selection)->allowance;
    if (!allowance || is_snapshot(progress) ||
        (!whole && record_settled_tick(record) <= progress->since) ||
        allowance_presence(allowance, record, progress->since).always) {
        record_add_patch(out, record, &making->reading, whole);
        return;
    }
    struct record_reading reading = making->reading;
    struct field_set seen = allowance_seen_fields(allowance, record, progress->since);
    for (size_t i = 0; reading.shape->only && i < COUNT_OF(seen.bits); i++)
        seen.bits[i] &= reading.shape->only->bits[i];
    reading.shape = &(struct shape){.compact = reading.shape->compact, .only = &seen};
    record_add_patch(out, record, &reading, true);
}

static void add_record(struct making *making, struct buf *out, struct record *record, size_t index)
{
    struct frame_progress *progress = making->progress;
    struct presence presence = presence_of(making, record, index);
    size_t start = out->len;
    if (progress->any_record)
        buf_add_char(out, ',');
    size_t empty = out->len;
    if (presence.now)
        add_patch(making, out, record, is_snapshot(progress) || !presence.always);
    else if (presence.ever && !is_snapshot(progress))
        record_add_null(out, record);
    if (out->len == empty) {
        out->len = start;
        return;
    }
    progress->any_record = true;
    if (presence.always && !is_snapshot(progress))
        making->oldest_us = MIN(making->oldest_us, record->arrived_us);
}

/* Returns whether it reached the last candidate. */
static bool add_records(struct making *making, struct buf *out)
{
    struct frame_progress *progress = making->progress;
    const struct candidates *candidates = &progress->candidates;
    struct record *const *records = making->selection->owner_table->records;
    const uint32_t *ids = candidates->scan ? NULL : candidates->ids;
    size_t next = progress->next;
    size_t end = MIN(candidates->count, next + SCANNED_PER_PART);
    for (; next < end && out->len < FRAME_PART_BYTES; next++) {
        struct record *record = records[ids ? ids[next] : next];
        if (record)
            add_record(making, out, record, next);
    }
    making->maker->timing->work_ns += (int64_t)(next - progress->next) * COST_RECORD_NS;
    progress->next = next;
    return next == candidates->count;
}

static void add_opening(const struct making *making, struct buf *out)
{
    const struct frame_progress *progress = making->progress;
    buf_add(out, buf_slice(&making->selection->stream->head));
    if (!progress->announced && is_snapshot(progress)) {
        buf_add_text(out, ",\"snapshot\":true");
        if (selection_is_partial(making->selection))
            buf_add_text(out, ",\"partial\":true");
    }
    if (!progress->announced && making->subscription->skipped) {
        buf_add_text(out, ",\"skipped\":");
        number_add_uint(out, making->subscription->skipped);
    }
    if (!progress->announced && progress->clusters_changed) {
        buf_add_text(out, ",\"clusters\":");
        buf_add(out, buf_slice(&making->maker->clusters));
    }
    buf_add(out, SLICE(",\"data\":{"));
}

/* Where a reader may not see every record, it is not shown the names of their fields either. */
static void add_codes(struct making *making, struct buf *out)
{
    const struct owner_table *owner_table = making->selection->owner_table;
    size_t count = owner_table_field_count(owner_table);
    const struct field_set *used = making->reading.used;
    const struct field_set *wanted = used ? used : making->reading.shape->only;
    const char *opening = ",\"codes\":{";
    for (size_t id = making->progress->target.codes; id < count; id++) {
        if (wanted && !field_set_has(wanted, id))
            continue;
        buf_add_text(out, opening);
        buf_add(out, owner_table_field(owner_table, id)->code);
        text_add_json(out, owner_table_field(owner_table, id)->name);
        opening = ",";
    }
    if (opening[1] == '\0')
        buf_add_char(out, '}');
    if (!used)
        making->progress->target.codes = (uint32_t)count;
}

static void add_closing(struct making *making, struct buf *out, bool last)
{
    buf_add_char(out, '}');
    if (making->reading.shape->compact)
        add_codes(making, out);
    if (!last)
        buf_add_text(out, ",\"more\":true");
    else if (making->rank)
        order_add(out, making->progress, making->selection->owner_table,
                  &making->subscription->place);
    if (!making->joined)
        buf_add_char(out, '}');
}

static void prepare_reading(struct making *making)
{
    const struct selection *selection = making->selection;
    bool is_private = stream_is_private(selection->stream);
    bool guarded =
        selection_shape(selection)->compact && (is_private || selection_is_restricted(selection));
    if (!making->joined) {
        making->progress->any_record = false;
        making->progress->used = (struct field_set){0};
    }
    making->reading = (struct record_reading){
        selection->owner_table, selection_shape(selection), making->progress->since,
        guarded ? &making->progress->used : NULL, !is_private};
}

static bool must_open(const struct making *making)
{
    return is_snapshot(making->progress) || making->progress->clusters_changed ||
           making->subscription->skipped;
}

/* Leaves `out` empty if there is nothing to say. Returns whether the frame is whole. */
static bool make_part(struct making *making, struct buf *out)
{
    struct frame_progress *progress = making->progress;
    out->len = 0;
    prepare_reading(making);
    if (!making->joined || !progress->announced)
        add_opening(making, out);
    bool last = add_records(making, out);
    bool reordered =
        making->rank && last &&
        order_end(progress, making->selection->owner_table, &making->subscription->place);
    if (!making->joined && !progress->any_record && !reordered &&
        !(progress->announced ? last : must_open(making))) {
        out->len = 0;
        return last;
    }
    if (last || !making->joined)
        add_closing(making, out, last);
    if (!progress->announced)
        making->subscription->skipped = 0;
    progress->announced = true;
    return last;
}

static void keep_progress(struct frame_maker *maker, struct subscription *subscription,
                          const struct frame_progress *progress)
{
    if (!subscription->progress) {
        subscription->progress = mem_alloc(sizeof *progress);
        *subscription->progress = *progress;
    }
    candidates_keep(&subscription->progress->candidates, maker->candidates);
}

static bool is_overtaken(const struct subscription *subscription)
{
    const struct frame_progress *progress = subscription->progress;
    if (!is_snapshot(progress))
        return is_too_old(subscription->selection, progress);
    return !subscription->once &&
           progress->target.tick < selection_table_horizon(subscription->selection);
}

bool state_cannot_finish(const struct subscription *subscription)
{
    const struct frame_progress *progress = subscription->progress;
    const struct selection *selection = subscription->selection;
    if (!progress || !is_snapshot(progress))
        return false;
    /* The codes of earlier parts may now be those of other fields, and the ids of a window those of
     * other records. */
    uint64_t begun = progress->target.tick;
    return (selection_shape(selection)->compact &&
            begun < selection->owner_table->extras->horizon) ||
           (selection_is_ranked(selection) && begun < selection_table_horizon(selection));
}

static struct frame make_frame(struct frame_maker *maker, struct subscription *subscription,
                               bool joined)
{
    selection_refresh(subscription->selection);
    if (subscription->progress && is_overtaken(subscription)) {
        state_abandon(maker, subscription);
        subscription->place = (struct state_place){0};
    }
    struct frame_progress fresh = {.since = subscription->place.tick,
                                   .target = subscription->place};
    struct making making = {maker,
                            subscription,
                            subscription->selection,
                            subscription->progress ? subscription->progress : &fresh,
                            .rank = selection_is_ranked(subscription->selection)
                                        ? subscription->selection->selector
                                        : NULL,
                            .joined = joined,
                            .oldest_us = INT64_MAX};
    if (!making.progress->begun)
        begin(&making);
    subscription->unfinished = !make_part(&making, &maker->text);
    if (subscription->unfinished) {
        keep_progress(maker, subscription, making.progress);
    } else {
        subscription->place = making.progress->target;
        state_abandon(maker, subscription);
    }
    return (struct frame){NULL, buf_slice(&maker->text), making.oldest_us};
}

static bool same_place(struct state_place a, struct state_place b)
{
    return a.tick == b.tick && a.clusters == b.clusters && a.codes == b.codes &&
           a.order == b.order && a.total == b.total;
}

static void share(struct frame_maker *maker, const struct subscription *subscription,
                  struct state_place from, struct frame frame)
{
    struct selection *selection = subscription->selection;
    if (!selection->shared)
        selection->shared = mem_alloc(sizeof *selection->shared);
    *selection->shared =
        (struct shared_frame){from, subscription->place, (uint32_t)maker->shared.len,
                              (uint32_t)frame.json.len, frame.oldest_us};
    buf_add(&maker->shared, frame.json);
}

struct frame state_next_frame(struct frame_maker *maker, struct subscription *subscription,
                              bool joined)
{
    const struct shared_frame *shared = subscription->selection->shared;
    struct state_place from = subscription->place;
    bool ordinary = !subscription->progress && !subscription->skipped && !joined;
    if (ordinary && shared && shared->to.tick == maker->timing->tick &&
        same_place(shared->from, from)) {
        subscription->place = shared->to;
        struct slice json = slice_skip(buf_slice(&maker->shared), shared->offset);
        return (struct frame){NULL, {json.ptr, shared->len}, shared->oldest_us};
    }
    struct frame frame = make_frame(maker, subscription, joined);
    if (ordinary && !subscription->unfinished && subscription->selection->references > 1 &&
        maker->shared.len < SHARED_BYTES_MAX)
        share(maker, subscription, from, frame);
    return frame;
}
