/* The selector for `follow`: the keys that the user holds in a private stream. */
#include <stdlib.h>

#include "name_tracker.h"
#include "tickfan/base/fold.h"

struct follow {
    struct selector selector;
    struct owner_table *owner_table;
    struct owner_table *holdings;
    struct key_filter grant;     /* over the holdings */
    struct allowance *allowance; /* likewise */
    /* In `owner_table`, by the holding's id: held now, or until lately. NULL where there is none.
     */
    struct key_watch **names;
    struct name_tracker tracker;
    uint64_t listed;     /* the tick up to which `names` has the holdings' changes */
    uint64_t listed_all; /* the tick at which every id was last looked at */
};

static struct follow *follow_of(const struct selector *selector)
{
    return CONTAINER_OF(selector, struct follow, selector);
}

/* The holding that changed last before this one, or last of all, if that was after the tick. */
static const struct record *earlier_change(const struct owner_table *holdings,
                                           const struct record *later, uint64_t after)
{
    const struct list *link = later ? later->changed.prev : holdings->changed.prev;
    if (link == &holdings->changed)
        return NULL;
    const struct record *holding = CONTAINER_OF(link, const struct record, changed);
    return holding->stamp > after ? holding : NULL;
}

static struct presence holding_presence(const struct follow *follow, const struct record *holding,
                                        uint64_t since)
{
    if (!key_filter_passes(&follow->grant, record_key(holding)))
        return (struct presence){0};
    if (follow->allowance)
        return allowance_presence(follow->allowance, holding, since);
    bool live = holding->live_count > 0;
    return (struct presence){live, live || holding->stamp > since, live && holding->born <= since};
}

static void collect(const struct selector *selector, struct standpoint standpoint,
                    struct candidates *candidates)
{
    struct follow *follow = follow_of(selector);
    const struct owner_table *holdings = follow->holdings;
    uint64_t after = standpoint_tick(standpoint);
    name_tracker_collect(&follow->tracker, after, candidates);
    if (!after || MAX(holdings->keys_stamp, holdings->extras->versions_stamp) <= after)
        return;
    for (const struct record *held = NULL; (held = earlier_change(holdings, held, after));)
        if (held->id < follow->tracker.count && follow->names[held->id] &&
            !holding_presence(follow, held, after).always)
            candidates_add_name(candidates, follow->names[held->id], 0);
}

static struct presence presence(const struct selector *selector, const struct record *record,
                                struct standpoint standpoint)
{
    const struct follow *follow = follow_of(selector);
    struct slice name = fold_text(&follow->owner_table->table->folded, record_key(record));
    struct presence held = {0};
    for (const struct record *holding = key_index_find(follow->holdings, name); holding;
         holding = record_same_name(holding))
        held = presence_either(held, holding_presence(follow, holding, standpoint.since));
    return held;
}

static void each_change_stamp(const struct selector *selector, change_stamp_visitor *visit,
                              void *context)
{
    struct follow *follow = follow_of(selector);
    visit(&follow->holdings->last_change, context);
    visit(&owner_table_open_extras(follow->holdings)->loaded, context);
    visit(name_tracker_last_change(&follow->tracker), context);
}

static void arm(struct selector *selector)
{
    name_tracker_arm(&follow_of(selector)->tracker);
}

static void make_room(struct follow *follow)
{
    size_t before = follow->tracker.count;
    size_t needed = follow->holdings->id_count;
    if (needed <= before)
        return;
    size_t count = needed + needed / 8;
    follow->names = mem_resize(follow->names, count, sizeof *follow->names);
    memset(follow->names + before, 0, (count - before) * sizeof *follow->names);
    name_tracker_set_list(&follow->tracker, follow->names, count);
}

static void list_holding(struct follow *follow, uint32_t id)
{
    const struct record *held = follow->holdings->records[id];
    struct key_watch *before = follow->names[id];
    name_tracker_forget(&follow->tracker, id);
    follow->names[id] =
        held && key_filter_passes(&follow->grant, record_key(held))
            ? key_watch_acquire(follow->owner_table, KEY_WATCH_NAME,
                                fold_text(&follow->owner_table->table->folded, record_key(held)))
            : NULL;
    if (before)
        key_watch_release(before);
}

/* This may disarm names, but no reader is parked: the change of holdings woke them all. */
static void refresh(struct selector *selector)
{
    struct follow *follow = follow_of(selector);
    const struct owner_table *holdings = follow->holdings;
    if (holdings->keys_stamp <= follow->listed)
        return;
    make_room(follow);
    /* A holding that the table has forgotten is not among its changes. */
    if (follow->listed_all <= holdings->table->horizon) {
        for (uint32_t id = 0; id < holdings->id_count; id++)
            list_holding(follow, id);
        follow->listed_all = holdings->table->tick;
    } else {
        for (const struct record *held = NULL;
             (held = earlier_change(holdings, held, follow->listed));)
            list_holding(follow, held->id);
    }
    follow->listed = holdings->table->tick;
}

static uint64_t horizon(const struct selector *selector)
{
    const struct follow *follow = follow_of(selector);
    return MAX(owner_table_horizon(follow->holdings),
               follow->allowance ? follow->allowance->horizon : 0);
}

static void fini(struct selector *selector)
{
    struct follow *follow = follow_of(selector);
    name_tracker_fini(&follow->tracker);
    for (size_t i = 0; i < follow->tracker.count; i++)
        if (follow->names[i])
            key_watch_release(follow->names[i]);
    free(follow->names);
    key_filter_fini(&follow->grant);
}

struct selector *selector_of_holdings(struct owner_table *owner_table, struct owner_table *holdings,
                                      const struct key_filter *grant, struct allowance *allowance)
{
    static const struct selector_type type = {collect,
                                              presence,
                                              .each_change_stamp = each_change_stamp,
                                              .refresh = refresh,
                                              .horizon = horizon,
                                              .fini = fini,
                                              .arm = arm};
    struct follow *follow = mem_alloc(sizeof *follow);
    *follow = (struct follow){{&type}, owner_table, holdings, key_filter_copy(grant), allowance};
    return &follow->selector;
}
