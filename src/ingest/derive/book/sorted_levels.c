#include "sorted_levels.h"

#include <stdlib.h>
#include <string.h>

enum {
    RUN_LEVELS_MAX = 32,
    PREFETCHED_RUNS_MAX = 64,
};

/* Never empty. Its prices are at least `floor`, and below the next run's. */
struct level_run {
    double floor; /* means nothing in the first run */
    struct level *levels;
    size_t count;
};

static size_t find_run(const struct sorted_levels *side, double price)
{
    /* Most updates are near the best price. */
    for (size_t at = 0; at < 2; at++)
        if (at + 1 == side->run_count || price < side->runs[at + 1].floor)
            return at;
    mem_prefetch(side->runs, MIN(side->run_count, PREFETCHED_RUNS_MAX) * sizeof *side->runs);
    size_t at = 0;
    for (size_t count = side->run_count; count > 1; count -= count / 2)
        at += side->runs[at + count / 2].floor <= price ? count / 2 : 0;
    return at;
}

/* With many books a run is seldom in the cache, so all of it is asked for at once. */
static size_t count_below(const struct level_run *run, double price)
{
    mem_prefetch(run->levels, run->count * sizeof *run->levels);
    size_t at = 0;
    for (size_t count = run->count; count > 1; count -= count / 2)
        at += run->levels[at + count / 2].price < price ? count / 2 : 0;
    return at + (run->count && run->levels[at].price < price);
}

static struct level_run *insert_run(struct sorted_levels *side, size_t at, double floor)
{
    side->runs = mem_grow(side->runs, side->run_count, &side->run_capacity, sizeof *side->runs);
    memmove(side->runs + at + 1, side->runs + at, (side->run_count++ - at) * sizeof *side->runs);
    side->runs[at] = (struct level_run){floor, mem_alloc(RUN_LEVELS_MAX * sizeof(struct level))};
    return &side->runs[at];
}

static void delete_run(struct sorted_levels *side, size_t at)
{
    free(side->runs[at].levels);
    memmove(side->runs + at, side->runs + at + 1, (--side->run_count - at) * sizeof *side->runs);
}

static void insert_level(struct sorted_levels *side, size_t run_at, size_t at, struct level level)
{
    struct level_run *run = &side->runs[run_at];
    if (run->count == RUN_LEVELS_MAX) {
        /* A snapshot comes in order, and would otherwise leave every run half empty. */
        bool appends = at == RUN_LEVELS_MAX && run_at + 1 == side->run_count;
        size_t kept = appends ? RUN_LEVELS_MAX * 7 / 8 : RUN_LEVELS_MAX / 2;
        struct level_run *added = insert_run(side, run_at + 1, run->levels[kept].price);
        run = added - 1;
        run->count = kept;
        added->count = RUN_LEVELS_MAX - kept;
        memcpy(added->levels, run->levels + kept, added->count * sizeof level);
        if (at > kept) {
            run = added;
            at -= kept;
        }
    }
    memmove(run->levels + at + 1, run->levels + at, (run->count++ - at) * sizeof level);
    run->levels[at] = level;
    side->count++;
}

/* Joins a run and the next if both are short, so that memory follows the number of levels. */
static bool join_runs(struct sorted_levels *side, size_t at)
{
    struct level_run *run = &side->runs[at];
    if (at + 1 == side->run_count || run[0].count + run[1].count > RUN_LEVELS_MAX / 2)
        return false;
    memcpy(run->levels + run->count, run[1].levels, run[1].count * sizeof *run->levels);
    run->count += run[1].count;
    delete_run(side, at + 1);
    return true;
}

static void delete_level(struct sorted_levels *side, size_t run_at, size_t at)
{
    struct level_run *run = &side->runs[run_at];
    memmove(run->levels + at, run->levels + at + 1, (--run->count - at) * sizeof *run->levels);
    side->count--;
    if (run->count == 0)
        delete_run(side, run_at);
    else if (!join_runs(side, run_at) && run_at > 0)
        join_runs(side, run_at - 1);
}

size_t sorted_levels_set(struct sorted_levels *side, struct level level, size_t limit)
{
    if (side->run_count == 0 && level.size == 0)
        return SIZE_MAX;
    if (side->run_count == 0)
        insert_run(side, 0, level.price);
    size_t run_at = find_run(side, level.price);
    struct level_run *run = &side->runs[run_at];
    size_t at = count_below(run, level.price);
    bool exists = at < run->count && run->levels[at].price == level.price;
    if (level.size == (exists ? run->levels[at].size : 0))
        return SIZE_MAX;
    size_t before = at;
    for (size_t i = 0; i < run_at && before < limit; i++)
        before += side->runs[i].count;
    if (!exists)
        insert_level(side, run_at, at, level);
    else if (level.size == 0)
        delete_level(side, run_at, at);
    else
        run->levels[at].size = level.size;
    return before;
}

size_t sorted_levels_copy(const struct sorted_levels *side, struct level *out, size_t limit)
{
    size_t copied = 0;
    for (size_t i = 0; i < side->run_count && copied < limit; i++) {
        size_t count = MIN(side->runs[i].count, limit - copied);
        memcpy(out + copied, side->runs[i].levels, count * sizeof *out);
        copied += count;
    }
    return copied;
}

void sorted_levels_keep_first(struct sorted_levels *side, size_t count)
{
    while (side->count > count)
        delete_level(side, side->run_count - 1, side->runs[side->run_count - 1].count - 1);
}

void sorted_levels_fini(struct sorted_levels *side)
{
    for (size_t i = 0; i < side->run_count; i++)
        free(side->runs[i].levels);
    free(side->runs);
    *side = (struct sorted_levels){0};
}
