/* The signals that a selection depends on. */
#include <stdlib.h>

#include "selection.h"

typedef void signal_visitor(struct signal *signal, void *context);

/* The order stays the same until selection_disarm. */
static inline void each_signal(const struct selection *selection, signal_visitor *visit,
                               void *context)
{
    if (selection->journal) {
        visit(&selection->journal->signal, context);
        return;
    }
    for (size_t i = 0; i < (size_t)selection->name_count + selection->prefix_count; i++)
        visit(&selection->topics[i]->signal, context);
    if (selection->all)
        visit(&selection->space->signal, context);
    if (selection->stream->options->loads_owners)
        visit(&selection->space->loaded, context);
    for (size_t i = 0; i < selection->is->region.anchor_count; i++)
        visit(region_signal(&selection->is->region, i), context);
    const struct following *following = &selection->is->following;
    if (following->holdings) {
        visit(&following->holdings->signal, context);
        visit(&following->holdings->loaded, context);
    }
    for (size_t i = 0; i < following->name_count; i++)
        visit(&following->names[i]->signal, context);
}

static void keep_latest(struct signal *signal, void *context)
{
    uint64_t *latest = context;
    *latest = MAX(*latest, signal->stamp);
}

uint64_t selection_last_change(const struct selection *selection)
{
    uint64_t latest = 0;
    each_signal(selection, keep_latest, &latest);
    return latest;
}

static void count_one(struct signal *signal, void *context)
{
    (void)signal;
    ++*(uint32_t *)context;
}

struct arming {
    struct watch *next;
    struct list *watcher;
};

static void arm_next(struct signal *signal, void *context)
{
    struct arming *arming = context;
    watch_arm(arming->next++, signal, arming->watcher);
}

void selection_arm(struct selection *selection)
{
    if (!selection->watches) {
        each_signal(selection, count_one, &selection->watch_count);
        selection->watches = mem_zalloc(selection->watch_count, sizeof *selection->watches);
    }
    each_signal(selection, arm_next, &(struct arming){selection->watches, &selection->woken});
}

void selection_disarm(struct selection *selection)
{
    for (size_t i = 0; i < selection->watch_count; i++)
        watch_disarm(&selection->watches[i]);
    free(selection->watches);
    selection->watches = NULL;
    selection->watch_count = 0;
}

void selection_wake_all(struct hub *hub, const struct stream *stream)
{
    size_t position = 0;
    for (struct selection *selection; (selection = map_next(&hub->selections, &position));)
        if (selection->stream == stream || selection->is->following.stream == stream)
            list_append(&hub->woken, &selection->woken);
}
