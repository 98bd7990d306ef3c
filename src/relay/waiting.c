#include "waiting.h"

#include <stdlib.h>

void waiting_fini(struct waiting *waiting)
{
    free(waiting->lanes);
}

void waiting_push(struct waiting *waiting, struct lane *lane)
{
    waiting->lanes =
        mem_grow(waiting->lanes, waiting->count, &waiting->capacity, sizeof *waiting->lanes);
    size_t hole = waiting->count++;
    for (; hole > 0 && waiting->lanes[(hole - 1) / 2]->due_us > lane->due_us; hole = (hole - 1) / 2)
        waiting->lanes[hole] = waiting->lanes[(hole - 1) / 2];
    waiting->lanes[hole] = lane;
}

struct lane *waiting_pop(struct waiting *waiting)
{
    struct lane **lanes = waiting->lanes;
    struct lane *earliest = lanes[0];
    struct lane *moved = lanes[--waiting->count];
    size_t hole = 0;
    for (size_t child = 1; child < waiting->count; child = 2 * hole + 1) {
        if (child + 1 < waiting->count && lanes[child + 1]->due_us < lanes[child]->due_us)
            child++;
        if (lanes[child]->due_us >= moved->due_us)
            break;
        lanes[hole] = lanes[child];
        hole = child;
    }
    lanes[hole] = moved;
    return earliest;
}

void waiting_drop_leaving(struct waiting *waiting)
{
    size_t count = waiting->count;
    waiting->count = 0;
    for (size_t i = 0; i < count; i++)
        if (!waiting->lanes[i]->partition->leaving)
            waiting_push(waiting, waiting->lanes[i]);
}
