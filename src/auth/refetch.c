#include "refetch.h"

#include "tickfan/base/map.h"

bool refetch_begin(struct refetch *refetch, int64_t now_us)
{
    int64_t due_us = refetch->wanted ? refetch->earliest_us : refetch->latest_us;
    if (refetch->running || now_us < due_us)
        return false;
    refetch->running = true;
    refetch->wanted = false;
    refetch->started++;
    return true;
}

void refetch_end(struct refetch *refetch, bool succeeded, int64_t now_us)
{
    refetch->running = false;
    if (succeeded)
        refetch->succeeded = refetch->started;
    bool starting = !refetch->succeeded && refetch->started < 5;
    refetch->earliest_us = now_us + 1000LL * (starting ? REFETCH_FIRST_GAP_MS : REFETCH_GAP_MS);
    refetch->latest_us = succeeded ? now_us + 1000LL * REFETCH_EVERY_MS : refetch->earliest_us;
}

bool refetch_miss(struct refetch *refetch, struct slice kid)
{
    uint64_t hash = hash_bytes(kid, 0);
    struct missed_kid *missed = &refetch->missed[hash % REFETCH_KIDS];
    if (missed->hash != hash)
        *missed = (struct missed_kid){hash, refetch->started};
    refetch->wanted = true;
    return refetch->succeeded <= missed->fetches_before;
}
