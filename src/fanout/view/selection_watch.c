/* The change stamps that a selection depends on. */
#include "selection.h"

static void each_change_stamp(const struct selection *selection, change_stamp_visitor *visit,
                              void *context)
{
    if (selection->owner_log) {
        visit(&selection->owner_log->last_change, context);
        return;
    }
    if (selection->stream->options->loads_owners)
        visit(&owner_table_open_extras(selection->owner_table)->loaded, context);
    selector_each_change_stamp(selection->selector, visit, context);
}

static void keep_latest(struct change_stamp *last_change, void *context)
{
    uint64_t *latest = context;
    *latest = MAX(*latest, last_change->tick);
}

uint64_t selection_last_change(const struct selection *selection)
{
    uint64_t latest = 0;
    each_change_stamp(selection, keep_latest, &latest);
    return latest;
}

static void count_one(struct change_stamp *last_change, void *context)
{
    (void)last_change;
    ++*(size_t *)context;
}

struct arming {
    struct watch *next;
    struct watcher *watcher;
};

static void arm_next(struct change_stamp *last_change, void *context)
{
    struct arming *arming = context;
    watch_arm(arming->next++, last_change, arming->watcher);
}

static void on_change(struct watch *watch, uint64_t tick, struct list *woken)
{
    (void)tick;
    list_append(woken, &CONTAINER_OF(watch->watcher, struct selection, watcher)->woken);
}

void selection_arm(struct selection *selection)
{
    struct watches *watches = &selection->watches;
    if (!watches->items) {
        each_change_stamp(selection, count_one, &watches->count);
        watches->items = mem_zalloc(watches->count, sizeof *watches->items);
        selection->watcher.wake = on_change;
    }
    selector_arm(selection->selector);
    each_change_stamp(selection, arm_next, &(struct arming){watches->items, &selection->watcher});
}

static void wake_readers(struct selections *selections, const struct stream *stream)
{
    size_t position = 0;
    for (struct selection *selection; (selection = map_next(&selections->by_hash, &position));)
        if (selection->stream == stream || selection->followed == stream)
            list_append(&selections->streams->woken, &selection->woken);
}

void selections_wake(struct selections *selections, uint32_t streams)
{
    for (; streams; streams &= streams - 1)
        wake_readers(selections, &selections->streams->items[__builtin_ctz(streams)]);
}
