/* Keeps the tree of cells in step with the records. */
#include <math.h>
#include <stdlib.h>

#include "internal.h"

uint32_t geo_row(double lat)
{
    return (uint32_t)fmin(fmax((lat + 90) / 180 * GEO_WORLD, 0), GEO_WORLD - 1);
}

int64_t geo_column(double lon)
{
    return (int64_t)floor((lon + 180) / 360 * GEO_WORLD);
}

static size_t index_in_parent(const struct cell *cell)
{
    return quarter_index(cell->parent->square, cell->square.x, cell->square.y);
}

struct cell *cell_acquire(struct owner_table *owner_table, uint32_t x, uint32_t y, uint32_t side)
{
    struct cell *parent = NULL;
    struct cell **link = &owner_table_open_extras(owner_table)->root;
    for (uint32_t level_side = GEO_WORLD;; level_side /= 2) {
        if (!*link) {
            struct cell *cell = *link = mem_alloc(sizeof *cell);
            uint32_t corner = ~(level_side - 1);
            *cell = (struct cell){
                {x & corner, y & corner, level_side}, .parent = parent, .owner_table = owner_table};
            list_init(&cell->placements);
            list_init(&cell->departures);
            if (parent)
                parent->references++;
        }
        if (level_side == side) {
            (*link)->references++;
            return *link;
        }
        parent = *link;
        link = &parent->children[quarter_index(parent->square, x, y)];
    }
}

void cell_release(struct cell *cell)
{
    while (cell && --cell->references == 0) {
        struct cell *parent = cell->parent;
        *(parent ? &parent->children[index_in_parent(cell)]
                 : &owner_table_open_extras(cell->owner_table)->root) = NULL;
        free(cell);
        cell = parent;
    }
}

/* Adds the record to its cell and those above, or with `sign` -1 takes it away. */
static void count_in_cells(struct table *table, const struct placement *placement, int sign,
                           bool arrived)
{
    table->placed_count += (size_t)sign;
    for (struct cell *cell = placement->cell; cell; cell = cell->parent) {
        cell->count += (uint32_t)sign;
        cell->lat_sum += (int64_t)sign * placement->lat;
        cell->lon_sum += (int64_t)sign * placement->lon;
        cell->arrivals += arrived;
        if (cell->latest != placement->record)
            cell->others_stamp = cell->last_change.tick;
        cell->latest = placement->record;
        change_stamp_set(&cell->last_change, table->tick, table->woken);
        if (cell->parent)
            cell->parent->child_stamps[index_in_parent(cell)] = table->tick;
    }
}

static bool read_degrees(const struct record *record, int field, double limit, double *degrees)
{
    *degrees = record_number(record, (unsigned)field);
    return fabs(*degrees) <= limit;
}

/* The departure takes over the placement's reference to the cell. */
static void depart(struct table *table, struct placement *placement)
{
    struct departure *departure = mem_alloc(sizeof *departure);
    *departure = (struct departure){.cell = placement->cell,
                                    .square = placement->square,
                                    .record = placement->record,
                                    .entered = placement->entered,
                                    .stamp = table->tick};
    list_init(&departure->in_cell);
    list_init(&departure->in_record);
    list_init(&departure->in_table);
    list_append(&placement->cell->departures, &departure->in_cell);
    list_append(&placement->departures, &departure->in_record);
    list_append(&table->departures, &departure->in_table);
    table->departure_count++;
    placement->departed = table->tick;
    list_remove(&placement->link);
    placement->cell = NULL;
}

static struct placement *placement_of(struct record *record)
{
    if (!record->placement) {
        record->placement = mem_zalloc(1, sizeof *record->placement);
        record->placement->record = record;
        list_init(&record->placement->link);
        list_init(&record->placement->departures);
    }
    return record->placement;
}

void geo_update(struct owner_table *owner_table, struct record *record)
{
    struct table *table = owner_table->table;
    struct cell *old = record->placement ? record->placement->cell : NULL;
    if (old)
        count_in_cells(table, record->placement, -1, false);
    double lat;
    double lon;
    if (!read_degrees(record, table->lat_field, 90, &lat) ||
        !read_degrees(record, table->lon_field, 180, &lon)) {
        if (old)
            depart(table, record->placement);
        return;
    }
    lon = geo_column(lon) == GEO_WORLD ? -180 : lon;
    uint32_t x = (uint32_t)geo_column(lon);
    uint32_t y = geo_row(lat);
    struct placement *placement = placement_of(record);
    if (!old)
        placement->placed = table->tick;
    else if (old->square.x != x || old->square.y != y)
        depart(table, placement);
    bool arrived = !placement->cell;
    if (arrived) {
        placement->cell = cell_acquire(owner_table, x, y, 1);
        placement->entered = table->tick;
    }
    placement->square = placement->cell->square;
    placement->lat = (int32_t)lrint(lat * GEO_UNITS_PER_DEGREE);
    placement->lon = (int32_t)lrint(lon * GEO_UNITS_PER_DEGREE);
    list_append(&placement->cell->placements, &placement->link);
    count_in_cells(table, placement, 1, arrived);
}

void geo_forget_departure(struct table *table, struct departure *departure)
{
    list_remove(&departure->in_cell);
    list_remove(&departure->in_record);
    list_remove(&departure->in_table);
    table->departure_count--;
    cell_release(departure->cell);
    free(departure);
}

void geo_forget_record(struct table *table, struct record *record)
{
    struct placement *placement = record->placement;
    if (!placement)
        return;
    while (!list_empty(&placement->departures))
        geo_forget_departure(
            table, CONTAINER_OF(list_shift(&placement->departures), struct departure, in_record));
    list_remove(&placement->link);
    cell_release(placement->cell);
    free(placement);
    record->placement = NULL;
}
