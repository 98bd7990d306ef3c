/* Prometheus metrics. Each is one row of a table in metrics/:
 *
 *     METRIC(ID, "name", COUNTER | GAUGE | HISTOGRAM, "label,label", "Help.")
 *
 * Cells are made at start-up, before other threads run. A cell has one writing thread; any thread
 * may read it. Label values come from the config or the code, never from clients or feeds. */
#pragma once

#include <stdatomic.h>

#include "tickfan/base/buf.h"

enum metric_id {
#define METRIC(id, name, type, labels, help) METRIC_##id,
#include "tickfan/base/metrics/all.def"
#undef METRIC
    METRIC_ID_COUNT
};

struct metric {
    _Atomic double value; /* a histogram's sum */
};

struct metrics *metrics_create(void);
void metrics_destroy(struct metrics *metrics);
/* The cell for these label values (NULL for labels that the row lacks), made at the first call.
 * It lasts as long as `metrics`. */
struct metric *metrics_cell(struct metrics *metrics, enum metric_id id, const char *first,
                            const char *second);
/* Prometheus text for every metric that has a cell. */
void metrics_render(const struct metrics *metrics, struct buf *out);

static inline double metric_get(const struct metric *metric)
{
    return atomic_load_explicit(&metric->value, memory_order_relaxed);
}

static inline void metric_set(struct metric *metric, double value)
{
    atomic_store_explicit(&metric->value, value, memory_order_relaxed);
}

static inline void metric_add(struct metric *metric, double amount)
{
    metric_set(metric, metric_get(metric) + amount);
}

/* Histograms measure seconds. */
void metric_observe(struct metric *histogram, int64_t duration_us);
