/* Repeatable random numbers for jitter and simulation. Not for secrets. */
#pragma once

#include "tickfan/base/core.h"

struct random {
    uint64_t state; /* the seed; any value will do */
};

/* A seed from the kernel. */
uint64_t random_seed(void);
uint64_t random_next(struct random *random);
/* In [0, limit); `limit` is above 0. */
uint64_t random_below(struct random *random, uint64_t limit);
/* In [0, 1). */
double random_unit(struct random *random);
/* `value`, give or take `percent`. */
int64_t random_jitter(struct random *random, int64_t value, int percent);
/* The delay before retry `attempt` (from 0): between half and all of a doubling, capped wait. */
int64_t random_backoff_ms(struct random *random, unsigned attempt, int64_t first_ms,
                          int64_t longest_ms);
