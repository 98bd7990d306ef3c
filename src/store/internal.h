/* What the files of the table share. */
#pragma once

#include "tickfan/store/geo.h"
#include "tickfan/store/version.h"

/* A square of the map, in finest cells from its south-west corner. */
struct square {
    uint32_t x;
    uint32_t y;
    uint32_t side;
};

struct cell {
    /* All that a walk needs comes first, so that it need not load the children that it passes. */
    struct square square;
    uint32_t count;
    /* What changed last below it, and when any other record last did. The pointer may dangle once
     * the cell's stamp is behind the horizon. */
    struct record *latest;
    uint64_t others_stamp;
    uint64_t child_stamps[4];
    struct cell *children[4];
    struct change_stamp last_change; /* anything below it changed */
    uint64_t arrivals;               /* how often a record has come into a finest cell below it */
    struct list placements;          /* of a finest cell, oldest change first */
    struct list departures;          /* likewise */
    int64_t lat_sum;
    int64_t lon_sum;
    struct cell *parent;
    struct owner_table *owner_table;
    uint32_t references;
};

static inline size_t quarter_index(struct square whole, uint32_t x, uint32_t y)
{
    return (x & whole.side / 2 ? 2U : 0U) + (y & whole.side / 2 ? 1U : 0U);
}

static inline struct square quarter(struct square whole, size_t index)
{
    uint32_t half = whole.side / 2;
    return (struct square){whole.x + (index & 2 ? half : 0), whole.y + (index & 1 ? half : 0),
                           half};
}

#define GEO_WORLD (UINT32_C(1) << GEO_LEVELS)
/* Positions are summed as integers, which do not drift. */
#define GEO_UNITS_PER_DEGREE 1e7

struct placement {
    struct list link;
    struct record *record;
    struct cell *cell;    /* NULL: on no map */
    struct square square; /* of that cell */
    uint64_t placed;      /* tick at which it last came onto the map */
    uint64_t entered;     /* tick at which it came into that cell */
    uint64_t departed;    /* tick of its last departure */
    int32_t lat;
    int32_t lon;
    struct list departures;
};

struct departure {
    struct list in_cell;
    struct list in_record;
    struct list in_table;
    struct cell *cell;
    struct square square;
    struct record *record;
    uint64_t entered;
    uint64_t stamp;
};

struct free_ids {
    uint32_t *ids;
    size_t count;
    size_t capacity;
};

/* Finest cells from the south pole, and east from 180 W; the latter is not wrapped. */
uint32_t geo_row(double lat);
int64_t geo_column(double lon);
struct cell *cell_acquire(struct owner_table *owner_table, uint32_t x, uint32_t y, uint32_t side);
void cell_release(struct cell *cell);
/* Brings the index up to date with a record that changed in this tick. */
void geo_update(struct owner_table *owner_table, struct record *record);
void geo_forget_departure(struct table *table, struct departure *departure);
/* Takes a record that is about to be destroyed out of the index. */
void geo_forget_record(struct table *table, struct record *record);

/* Before an update: a copy of the versioned fields, or NULL if none is needed. */
struct record_version *version_begin(const struct table *table, const struct record *record);
/* After it: keeps the copy if the update made it a version, and otherwise frees it. */
void version_end(struct owner_table *owner_table, struct record *record,
                 struct record_version *version);
void version_forget(struct table *table, struct record_version *version);
/* The table has a new shared field. */
void versions_name_field(struct table *table, size_t id);
void versions_fini(struct table *table);

void field_list_fini(struct field_list *list);
/* The caller holds a reference. */
void owner_table_drop_fields(struct owner_table *owner_table);
/* Makes a record with room for this many fields. It keeps its owner table alive. */
struct record *owner_table_add_record(struct owner_table *owner_table, struct slice key,
                                      size_t field_count);
/* Destroys the record, and with the last reference the owner table. */
void owner_table_remove_record(struct owner_table *owner_table, struct record *record);
void owner_table_destroy(struct owner_table *owner_table);
struct record_extras *record_open_extras(struct record *record, struct owner_table *owner_table);
/* Stamps the watches of the record's name and of its prefixes. */
void key_watch_stamp(struct owner_table *owner_table, const struct record *record);
/* Each returns the first record that has the name afterwards. */
struct record *key_index_add(struct owner_table *owner_table, struct record *record,
                             struct slice name);
struct record *key_index_remove(struct owner_table *owner_table, struct record *record,
                                struct slice name);
