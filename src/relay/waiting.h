/* Lanes that wait to be tried again: a heap by `due_us`. All zeros is an empty one. */
#pragma once

#include "backlog.h"

struct waiting {
    struct lane **lanes;
    size_t count;
    size_t capacity;
};

void waiting_fini(struct waiting *waiting);
void waiting_push(struct waiting *waiting, struct lane *lane);
/* The earliest of a heap that is not empty. */
struct lane *waiting_pop(struct waiting *waiting);
void waiting_drop_leaving(struct waiting *waiting);

static inline int64_t waiting_next_us(const struct waiting *waiting)
{
    return waiting->count > 0 ? waiting->lanes[0]->due_us : INT64_MAX;
}
