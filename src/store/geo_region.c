/* Questions about one area of the map. */
#include <math.h>

#include "internal.h"

enum {
    WALK_WIDTH = 16
};

struct area area_covering(double west, double south, double east, double north)
{
    /* Whole turns are taken off in cells, where that is exact. */
    int64_t first = geo_column(west);
    int64_t last = geo_column(east);
    if (west > east) {
        int64_t span = (last - first) & (GEO_WORLD - 1);
        last = first + (span == 0 && west - east < 180 ? GEO_WORLD : span);
    }
    int64_t turns = first - (first & (GEO_WORLD - 1));
    first -= turns;
    last -= turns;
    uint32_t bottom = geo_row(south);
    uint32_t top = geo_row(north);
    for (uint32_t side = 1;; side *= 2) {
        uint32_t columns = (uint32_t)MIN(last / side - first / side + 1, GEO_WORLD / side);
        uint32_t rows = top / side - bottom / side + 1;
        if (columns > GEO_AREA_SIDE || rows > GEO_AREA_SIDE)
            continue;
        uint32_t x = columns * side == GEO_WORLD ? 0 : (uint32_t)first / side * side;
        return (struct area){x, bottom / side * side, columns * side, rows * side, side};
    }
}

void region_init(struct region *region, struct owner_table *owner_table, struct area area)
{
    *region = (struct region){.area = area};
    uint32_t side = MIN(area.cell_side * GEO_AREA_SIDE, GEO_WORLD);
    uint32_t xs[] = {area.x, (area.x + area.width - 1) % GEO_WORLD};
    uint32_t ys[] = {area.y, area.y + area.height - 1};
    size_t columns = xs[0] / side == xs[1] / side ? 1 : 2;
    size_t rows = ys[0] / side == ys[1] / side ? 1 : 2;
    for (size_t i = 0; i < columns * rows; i++)
        region->anchors[region->anchor_count++] =
            cell_acquire(owner_table, xs[i % columns], ys[i / columns], side);
}

void region_fini(struct region *region)
{
    for (size_t i = 0; i < region->anchor_count; i++)
        cell_release(region->anchors[i]);
}

struct change_stamp *region_last_change(const struct region *region, size_t anchor)
{
    return &region->anchors[anchor]->last_change;
}

static uint32_t east_of(uint32_t x, uint32_t origin)
{
    return (x - origin) % GEO_WORLD;
}

static bool overlaps(const struct area *area, struct square square)
{
    return (east_of(square.x, area->x) < area->width || east_of(area->x, square.x) < square.side) &&
           square.y < area->y + area->height && area->y < square.y + square.side;
}

static bool encloses(const struct area *area, struct square square)
{
    return east_of(square.x, area->x) + square.side <= area->width && square.y >= area->y &&
           square.y + square.side <= area->y + area->height;
}

struct presence region_presence(const struct region *region, const struct record *record,
                                uint64_t since)
{
    const struct placement *placement = record->placement;
    if (!placement)
        return (struct presence){0};
    bool inside = placement->cell && overlaps(&region->area, placement->square);
    struct presence presence = {inside, inside, inside && placement->placed <= since};
    if (placement->departed <= since)
        return presence;
    const struct list *head = &placement->departures;
    for (const struct list *link = head->prev; link != head; link = link->prev) {
        const struct departure *departure = CONTAINER_OF(link, struct departure, in_record);
        if (departure->stamp <= since)
            break;
        inside = overlaps(&region->area, departure->square);
        presence.ever |= inside;
        presence.always &= inside;
    }
    return presence;
}

bool region_held(const struct region *region, const struct record *record, uint64_t since,
                 uint64_t until)
{
    const struct placement *placement = record->placement;
    if (!placement)
        return false;
    if (placement->cell && placement->entered < until && overlaps(&region->area, placement->square))
        return true;
    const struct list *head = &placement->departures;
    for (const struct list *link = head->prev; link != head; link = link->prev) {
        const struct departure *departure = CONTAINER_OF(link, struct departure, in_record);
        if (departure->stamp <= since)
            break;
        if (departure->entered < until && overlaps(&region->area, departure->square))
            return true;
    }
    return false;
}

struct walk {
    const struct area *area;
    uint64_t since;
    bool with_departures;
    record_visitor *visit;
    void *context;
};

static bool walk_finest(const struct cell *cell, const struct walk *walk)
{
    const struct list *head = &cell->placements;
    for (const struct list *link = head->prev; link != head; link = link->prev) {
        struct record *record = CONTAINER_OF(link, struct placement, link)->record;
        if (record->stamp <= walk->since)
            break;
        if (!walk->visit(record, walk->context))
            return false;
    }
    head = &cell->departures;
    for (const struct list *link = head->prev; walk->with_departures && link != head;
         link = link->prev) {
        const struct departure *departure = CONTAINER_OF(link, struct departure, in_cell);
        if (departure->stamp <= walk->since)
            break;
        if (!walk->visit(departure->record, walk->context))
            return false;
    }
    return true;
}

static void load_cell(const struct cell *cell)
{
    mem_prefetch(cell, offsetof(struct cell, last_change));
}

/* Whether all that is wanted below it is its latest record. */
static bool has_one_change(const struct cell *cell, const struct walk *walk)
{
    return walk->with_departures && cell->others_stamp <= walk->since &&
           encloses(walk->area, cell->square);
}

/* Level by level, so that the waits for the cells of a level overlap. */
static bool walk_cells(const struct cell *const *cells, size_t count, const struct walk *walk)
{
    const struct cell *below[WALK_WIDTH];
    struct record *records[WALK_WIDTH];
    size_t below_count = 0;
    size_t record_count = 0;
    for (size_t i = 0; i < count; i++) {
        const struct cell *cell = cells[i];
        if (!cell->count && !walk->with_departures)
            continue;
        if (has_one_change(cell, walk)) {
            __builtin_prefetch(records[record_count++] = cell->latest);
            continue;
        }
        if (cell->square.side == 1 && !walk_finest(cell, walk))
            return false;
        for (size_t q = 0; q < COUNT_OF(cell->children); q++)
            if (cell->child_stamps[q] > walk->since && cell->children[q] &&
                overlaps(walk->area, quarter(cell->square, q)))
                load_cell(below[below_count++] = cell->children[q]);
        if (below_count > WALK_WIDTH - COUNT_OF(cell->children)) {
            if (!walk_cells(below, below_count, walk))
                return false;
            below_count = 0;
        }
    }
    if (below_count && !walk_cells(below, below_count, walk))
        return false;
    for (size_t i = 0; i < record_count; i++)
        if (!walk->visit(records[i], walk->context))
            return false;
    return true;
}

void region_visit(const struct region *region, uint64_t since, record_visitor *visit, void *context)
{
    bool delta = since != SINCE_NEVER;
    struct walk walk = {&region->area, delta ? since : 0, delta, visit, context};
    const struct cell *changed[GEO_ANCHORS_MAX];
    size_t count = 0;
    for (size_t i = 0; i < region->anchor_count; i++)
        if (region->anchors[i]->last_change.tick > walk.since)
            changed[count++] = region->anchors[i];
    walk_cells(changed, count, &walk);
}

/* Sums over the region, cell by cell. */
struct tally {
    const struct area *area;
    record_visitor *counts;
    void *context;
    struct cluster *clusters; /* NULL when only the total is wanted */
    size_t cluster_count;
    size_t total;
    struct cell sum;
};

static bool tally_record(struct record *record, void *context)
{
    struct tally *tally = context;
    if (tally->counts(record, tally->context)) {
        tally->sum.count++;
        tally->sum.lat_sum += record->placement->lat;
        tally->sum.lon_sum += record->placement->lon;
    }
    return true;
}

static double centre(int64_t sum, uint32_t count)
{
    return round((double)sum / count / GEO_UNITS_PER_DEGREE * 1e5) / 1e5;
}

static void tally_whole_cell(const struct cell *cell, struct tally *tally)
{
    if (tally->counts) {
        tally->sum = (struct cell){0};
        walk_cells(&cell, 1, &(struct walk){tally->area, 0, false, tally_record, tally});
        cell = &tally->sum;
    }
    tally->total += cell->count;
    if (tally->clusters && cell->count)
        tally->clusters[tally->cluster_count++] = (struct cluster){
            cell->count, centre(cell->lat_sum, cell->count), centre(cell->lon_sum, cell->count)};
}

static void tally_cell(const struct cell *cell, struct tally *tally)
{
    if (!cell || !cell->count || !overlaps(tally->area, cell->square))
        return;
    if (cell->square.side == tally->area->cell_side ||
        (!tally->clusters && encloses(tally->area, cell->square))) {
        tally_whole_cell(cell, tally);
        return;
    }
    for (size_t i = 0; i < COUNT_OF(cell->children); i++)
        tally_cell(cell->children[i], tally);
}

static struct tally tally_region(const struct region *region, record_visitor *counts, void *context,
                                 struct cluster *clusters)
{
    struct tally tally = {&region->area, counts, context, clusters};
    for (size_t i = 0; i < region->anchor_count; i++)
        tally_cell(region->anchors[i], &tally);
    return tally;
}

bool region_exceeds(struct region *region, size_t limit, record_visitor *counts, void *context)
{
    uint64_t arrivals = 0;
    size_t near = 0;
    for (size_t i = 0; i < region->anchor_count; i++) {
        arrivals += region->anchors[i]->arrivals;
        near += region->anchors[i]->count;
    }
    /* The last count is good until enough records have moved nearby that it might not be. */
    if (near <= limit ||
        (region->is_counted && region->count + (arrivals - region->arrivals) <= limit))
        return false;
    region->is_counted = true;
    region->arrivals = arrivals;
    region->count = tally_region(region, NULL, NULL, NULL).total;
    return region->count > limit &&
           (!counts || tally_region(region, counts, context, NULL).total > limit);
}

size_t region_clusters(const struct region *region, record_visitor *counts, void *context,
                       struct cluster *clusters)
{
    return tally_region(region, counts, context, clusters).cluster_count;
}
