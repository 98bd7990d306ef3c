/* The simulated feed: prices under the keys S0, S1..., or vehicles under V0, V1... The same
 * arguments give the same updates in every run. */
#pragma once

#include "tickfan/base/clock.h"
#include "tickfan/base/random.h"
#include "tool.h"

enum workload_order {
    WORKLOAD_ZIPF, /* key n is updated in proportion to 1 / (n + 1) */
    WORKLOAD_UNIFORM,
    WORKLOAD_TURNS,
};

struct workload_record {
    int64_t time_ms;
    int32_t stamp;
    int32_t cents;
    int32_t size;
    int32_t lat; /* in units of 0.00001 degrees */
    int32_t lon;
};

struct workload {
    bool is_fleet;
    enum workload_order order;
    size_t key_count;
    size_t active_count; /* workload_pick draws from this many of the first keys */
    size_t turn;
    double *popularity; /* running totals */
    struct workload_record *records;
    struct random random;
};

/* Reads the arguments keys=, active=, order= and fleet=. */
void workload_init(struct workload *workload);
void workload_fini(struct workload *workload);
size_t workload_pick(struct workload *workload);
/* Changes all six fields of a price, or the position of a vehicle. */
void workload_update(struct workload *workload, size_t key, struct moment created);

void workload_add_key(const struct workload *workload, size_t key, struct buf *out);
/* The record as a JSON object. */
void workload_add_record(const struct workload *workload, size_t key, struct buf *out);
/* "KEY":{record} */
void workload_add_member(const struct workload *workload, size_t key, struct buf *out);
/* What a broker carries: a Tick, or {"id":KEY,"position":{record}} for a vehicle. */
void workload_add_message(const struct workload *workload, size_t key, struct buf *out);
/* Picks and updates a key, and returns it. Its message replaces what `message` held. */
size_t workload_next_message(struct workload *workload, struct buf *message);
