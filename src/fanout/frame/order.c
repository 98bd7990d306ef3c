/* `order` and `total`, which end a frame of a ranked view.
 *
 * The window is fixed when the frame begins, as the first of its candidates. A record that stops
 * matching before its part is made is taken out of it, so `order` names what the reader then holds.
 * The reader's place has a digest of the order, and the total, to tell whether either is news. */
#include "subscription.h"
#include "tickfan/base/number.h"

void order_begin(struct frame_progress *progress, const struct selector *rank)
{
    progress->window_count = selector_rank_window_count(rank);
    progress->target.total = (uint32_t)selector_rank_total(rank);
}

bool order_keeps(struct frame_progress *progress, const struct selector *rank,
                 const struct record *record, size_t index)
{
    if (index >= progress->window_count)
        return false;
    if (selector_rank_counts(rank, record))
        return true;
    progress->candidates.ids[index] = ORDER_LEFT;
    return false;
}

bool order_end(struct frame_progress *progress, const struct owner_table *owner_table,
               const struct state_place *held)
{
    struct random digest = {0};
    for (size_t i = 0; i < progress->window_count; i++) {
        uint32_t id = progress->candidates.ids[i];
        if (id != ORDER_LEFT)
            digest.state = random_next(&digest) + owner_table->records[id]->hash + id;
    }
    progress->target.order = random_next(&digest) | 1;
    return progress->target.order != held->order || progress->target.total != held->total;
}

static void add_keys(struct buf *out, const struct frame_progress *progress,
                     const struct owner_table *owner_table)
{
    buf_add_text(out, ",\"order\":[");
    size_t empty = out->len;
    for (size_t i = 0; i < progress->window_count; i++) {
        uint32_t id = progress->candidates.ids[i];
        if (id == ORDER_LEFT)
            continue;
        if (out->len > empty)
            buf_add_char(out, ',');
        buf_add(out, record_key_json(owner_table->records[id]));
    }
    buf_add_char(out, ']');
}

void order_add(struct buf *out, const struct frame_progress *progress,
               const struct owner_table *owner_table, const struct state_place *held)
{
    if (progress->target.order != held->order)
        add_keys(out, progress, owner_table);
    if (progress->target.total != held->total || !held->order) {
        buf_add_text(out, ",\"total\":");
        number_add_uint(out, progress->target.total);
    }
}
