#include "tickfan/base/random.h"

#include <sys/random.h>

uint64_t random_seed(void)
{
    uint64_t seed = 0;
    ssize_t got = getrandom(&seed, sizeof seed, 0);
    REQUIRE(got == sizeof seed);
    return seed;
}

/* SplitMix64. */
uint64_t random_next(struct random *random)
{
    uint64_t mixed = random->state += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
    return mixed ^ (mixed >> 31);
}

uint64_t random_below(struct random *random, uint64_t limit)
{
    return random_next(random) % limit;
}

double random_unit(struct random *random)
{
    return (double)(random_next(random) >> 11) * 0x1p-53;
}

int64_t random_jitter(struct random *random, int64_t value, int percent)
{
    int64_t spread = value * percent / 100;
    return value - spread + (int64_t)random_below(random, (uint64_t)spread * 2 + 1);
}

int64_t random_backoff_ms(struct random *random, unsigned attempt, int64_t first_ms,
                          int64_t longest_ms)
{
    int64_t wait_ms = first_ms;
    for (; attempt > 0 && wait_ms < longest_ms; attempt--)
        wait_ms *= 2;
    wait_ms = MIN(wait_ms, longest_ms);
    return wait_ms - (int64_t)random_below(random, (uint64_t)wait_ms / 2 + 1);
}
