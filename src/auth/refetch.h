/* When to fetch the key set, and whether an unknown kid may still turn up in it.
 *
 * A kid is only given up on after a fetch that began when it had already been seen. So a token
 * signed with a brand-new key is never refused for good, however recent the last fetch was. */
#pragma once

#include "tickfan/base/slice.h"

enum {
    REFETCH_EVERY_MS = 5 * 60 * 1000,
    REFETCH_GAP_MS = 5000, /* between the end of one fetch and the next, once there are keys */
    REFETCH_FIRST_GAP_MS = 1000,
    REFETCH_KIDS = 1024, /* one that is forgotten merely waits for another fetch */
};

/* All zeros is the state before the first fetch. */
struct refetch {
    bool running;
    bool wanted;
    uint64_t started;   /* how many fetches have begun */
    uint64_t succeeded; /* the number of the last one that brought keys */
    int64_t earliest_us;
    int64_t latest_us;
    struct missed_kid {
        uint64_t hash;
        uint64_t fetches_before;
    } missed[REFETCH_KIDS];
};

bool refetch_begin(struct refetch *refetch, int64_t now_us);
void refetch_end(struct refetch *refetch, bool succeeded, int64_t now_us);
/* Asks for a fetch, and returns whether this kid is still worth waiting for. */
bool refetch_miss(struct refetch *refetch, struct slice kid);
