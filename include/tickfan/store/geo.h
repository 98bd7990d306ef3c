/* The map index of an owner table: a tree of geohash cells, two bits to a level.
 *
 * Each cell has the stamp of the last change below it, so a walk visits only what changed. A record
 * that leaves a finest cell leaves a stamped departure there, which is how a view learns of it. */
#pragma once

#include "tickfan/store/table.h"

enum {
    GEO_LEVELS = 17,    /* a finest cell is 0.0027 degrees wide and 0.0014 high */
    GEO_AREA_SIDE = 16, /* cells along each side of an area, at most */
    GEO_CLUSTERS_MAX = GEO_AREA_SIDE * GEO_AREA_SIDE,
    GEO_ANCHORS_MAX = 4,
};

/* The cells of one level that cover a box, in units of finest cells. `x` wraps round the world. */
struct area {
    uint32_t x;
    uint32_t y;
    uint32_t width;
    uint32_t height;
    uint32_t cell_side;
};

/* An area of one owner table, with the few large cells that enclose it held in place. */
struct region {
    struct area area;
    struct cell *anchors[GEO_ANCHORS_MAX];
    size_t anchor_count;
    bool is_counted;
    size_t count; /* of its records, when the anchors had seen `arrivals` */
    uint64_t arrivals;
};

/* How a record has stood to a view from some tick until now. */
struct presence {
    bool now;
    bool ever;
    bool always;
};

struct cluster {
    size_t count;
    double lat;
    double lon;
};

/* Longitudes may lie past 180; west > east crosses the 180th meridian. south <= north. */
struct area area_covering(double west, double south, double east, double north);

void region_init(struct region *region, struct owner_table *owner_table, struct area area);
void region_fini(struct region *region);
struct change_stamp *region_last_change(const struct region *region, size_t anchor);
struct presence region_presence(const struct region *region, const struct record *record,
                                uint64_t since);
/* Whether the record was in the region at some tick from `since` up to but not including `until`.
 */
bool region_held(const struct region *region, const struct record *record, uint64_t since,
                 uint64_t until);

/* Visits the records that changed in the region or left a cell of it since the tick, some more than
 * once; with SINCE_NEVER, those in it. The tick must not be behind the
 * horizon. Stops if the visitor returns false. */
void region_visit(const struct region *region, uint64_t since, record_visitor *visit,
                  void *context);
/* These count only the records that `counts` accepts, which means looking at each; or all, if it
 * is NULL. `clusters` has room for GEO_CLUSTERS_MAX; returns how many were filled. */
bool region_exceeds(struct region *region, size_t limit, record_visitor *counts, void *context);
size_t region_clusters(const struct region *region, record_visitor *counts, void *context,
                       struct cluster *clusters);
