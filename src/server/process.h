/* The process's own resources, and the metrics that Prometheus clients conventionally export. */
#pragma once

#include "tickfan/base/metric.h"

struct process_metrics {
    struct metric *cpu;
    struct metric *resident;
    struct metric *virtual_size;
    struct metric *open_fds;
    struct metric *max_fds;
};

/* Raises the limit as far as is allowed, and returns it. */
size_t process_raise_descriptor_limit(void);
void process_metrics_init(struct process_metrics *cells, struct metrics *metrics);
void process_metrics_update(const struct process_metrics *cells);
