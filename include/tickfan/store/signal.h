/* The key-to-view index. A signal stands for something that a view can depend on.
 *
 * A watch fires once and is then off the list, and only a view with nothing to send arms its
 * watches. So a change costs nothing for the busy views of a popular key. */
#pragma once

#include "tickfan/base/list.h"

struct signal {
    uint64_t stamp; /* tick of the last change */
    struct watch *first;
};

struct watch {
    struct watch *next;
    struct watch **back;  /* NULL unless armed */
    struct list *watcher; /* appended to the `woken` list when the signal fires */
};

static inline void watch_arm(struct watch *watch, struct signal *signal, struct list *watcher)
{
    if (watch->back)
        return;
    *watch = (struct watch){signal->first, &signal->first, watcher};
    if (watch->next)
        watch->next->back = &watch->next;
    signal->first = watch;
}

static inline void watch_disarm(struct watch *watch)
{
    if (!watch->back)
        return;
    *watch->back = watch->next;
    if (watch->next)
        watch->next->back = watch->back;
    watch->back = NULL;
}

static inline void signal_fire(struct signal *signal, uint64_t tick, struct list *woken)
{
    signal->stamp = tick;
    for (struct watch *watch = signal->first; watch; watch = watch->next) {
        watch->back = NULL;
        list_append(woken, watch->watcher);
    }
    signal->first = NULL;
}
