/* The summary that stands in for a box with too many records. */
#include "selection.h"
#include "tickfan/base/number.h"

enum {
    /* Points come back only this far below max_points, so that the form does not flicker. */
    POINTS_AGAIN_PERCENT = 80,
};

static bool is_granted(struct record *record, void *grant)
{
    return key_filter_passes(grant, record_key(record));
}

static void add_list(struct buf *out, const struct cluster *clusters, size_t count)
{
    buf_add_char(out, '[');
    for (size_t i = 0; i < count; i++) {
        buf_add_text(out, i ? ",{\"count\":" : "{\"count\":");
        number_add_uint(out, clusters[i].count);
        buf_add_text(out, ",\"lat\":");
        number_add_double(out, clusters[i].lat);
        buf_add_text(out, ",\"lon\":");
        number_add_double(out, clusters[i].lon);
        buf_add_char(out, '}');
    }
    buf_add_char(out, ']');
}

uint32_t selection_clusters(struct hub *hub, const struct selection *selection, bool had_clusters)
{
    if (!selection->is->region.anchor_count)
        return 0;
    struct refinements *is = selection->is;
    size_t limit = had_clusters ? is->max_points * POINTS_AGAIN_PERCENT / 100 : is->max_points;
    record_visitor *counts = is->grant.narrow ? is_granted : NULL;
    if (!region_exceeds(&is->region, limit, counts, &is->grant))
        return 0;
    struct cluster clusters[GEO_AREA_SIDE * GEO_AREA_SIDE];
    size_t count = region_clusters(&is->region, counts, &is->grant, clusters);
    hub->work += (int64_t)count * COST_RECORD;
    hub->clusters.len = 0;
    add_list(&hub->clusters, clusters, count);
    return (uint32_t)hash_bytes(buf_slice(&hub->clusters), 0) | 1;
}
