/* Selectors that go by the key alone: every key, some names, or some prefixes. A record is in one
 * of these for good, or not at all. */
#include <stdlib.h>

#include "name_tracker.h"

enum {
    FIRST_WALK_STEPS = 64,
    SHORT_LIST_MAX = 128, /* names that are looked at one by one for every frame */
};

struct keys {
    struct selector selector;
    struct owner_table *owner_table;
    struct name_tracker *tracker; /* of a long list of names */
    size_t count;
    struct key_watch *key_watches[]; /* by hash */
};

static const struct keys *keys_of(const struct selector *selector)
{
    return CONTAINER_OF(selector, const struct keys, selector);
}

static int key_watch_order(const void *a, const void *b)
{
    const struct key_watch *left = *(struct key_watch *const *)a;
    const struct key_watch *right = *(struct key_watch *const *)b;
    if (left->hash != right->hash)
        return left->hash < right->hash ? -1 : 1;
    return slice_compare(key_watch_text(left), key_watch_text(right));
}

static struct selector *create(const struct selector_type *type, struct owner_table *owner_table,
                               enum key_watch_kind kind, struct slices texts)
{
    struct keys *keys = mem_alloc(sizeof *keys + texts.count * sizeof(void *));
    *keys = (struct keys){{type}, owner_table};
    struct key_watch **key_watches = keys->key_watches;
    for (size_t i = 0; i < texts.count; i++)
        key_watches[i] = key_watch_acquire(owner_table, kind, texts.items[i]);
    qsort(key_watches, texts.count, sizeof *key_watches, key_watch_order);
    for (size_t i = 0; i < texts.count; i++) {
        if (keys->count && key_watches[keys->count - 1] == key_watches[i])
            key_watch_release(key_watches[i]);
        else
            key_watches[keys->count++] = key_watches[i];
    }
    return &keys->selector;
}

static void release_key_watches(struct selector *selector)
{
    const struct keys *keys = keys_of(selector);
    for (size_t i = 0; i < keys->count; i++)
        key_watch_release(keys->key_watches[i]);
}

static void each_key_watch(const struct selector *selector, change_stamp_visitor *visit,
                           void *context)
{
    const struct keys *keys = keys_of(selector);
    for (size_t i = 0; i < keys->count; i++)
        visit(&keys->key_watches[i]->last_change, context);
}

static bool has_prefix_of(const struct keys *prefixes, const struct record *record)
{
    for (size_t i = 0; i < prefixes->count; i++)
        if (record_name_starts_with(record, key_watch_text(prefixes->key_watches[i])))
            return true;
    return false;
}

/* Adds the records that changed after the tick and are under the prefixes, if there are any.
 * Returns false if it would have to pass more than `steps`. */
static bool walk_changed(const struct keys *keys, uint64_t after, size_t steps,
                         struct candidates *candidates)
{
    const struct list *head = &keys->owner_table->changed;
    for (const struct list *link = head->prev; link != head; link = link->prev) {
        struct record *record = CONTAINER_OF(link, struct record, changed);
        if (record->stamp <= after)
            break;
        if (steps-- == 0)
            return false;
        if (!keys->count || has_prefix_of(keys, record))
            candidates_add(candidates, record);
    }
    return true;
}

static void collect_all(const struct selector *selector, struct standpoint standpoint,
                        struct candidates *candidates)
{
    /* A scan can be spread over several turns; the walk cannot. */
    if (standpoint.since == SINCE_NEVER ||
        !walk_changed(keys_of(selector), standpoint.since, CANDIDATES_MAX, candidates))
        candidates->scan = true;
}

static struct presence presence_in_all(const struct selector *selector, const struct record *record,
                                       struct standpoint standpoint)
{
    (void)selector, (void)record, (void)standpoint;
    return (struct presence){true, true, true};
}

static void visit_owner_table(const struct selector *selector, change_stamp_visitor *visit,
                              void *context)
{
    visit(&keys_of(selector)->owner_table->last_change, context);
}

struct selector *selector_of_all(struct owner_table *owner_table)
{
    static const struct selector_type type = {collect_all, presence_in_all, true, visit_owner_table,
                                              .has_every_key = true};
    return create(&type, owner_table, KEY_WATCH_PREFIX, (struct slices){0});
}

static void collect_names(const struct selector *selector, struct standpoint standpoint,
                          struct candidates *candidates)
{
    const struct keys *names = keys_of(selector);
    uint64_t after = standpoint_tick(standpoint);
    for (size_t i = 0, count = names->count; i < count; i++)
        candidates_add_name(candidates, names->key_watches[i], after);
}

static struct presence presence_in_names(const struct selector *selector,
                                         const struct record *record, struct standpoint standpoint)
{
    (void)standpoint;
    const struct keys *names = keys_of(selector);
    bool named = record->watch && bsearch(&record->watch, names->key_watches, names->count,
                                          sizeof *names->key_watches, key_watch_order);
    return (struct presence){named, named, named};
}

static void collect_tracked(const struct selector *selector, struct standpoint standpoint,
                            struct candidates *candidates)
{
    name_tracker_collect(keys_of(selector)->tracker, standpoint_tick(standpoint), candidates);
}

static void visit_tracker(const struct selector *selector, change_stamp_visitor *visit,
                          void *context)
{
    visit(name_tracker_last_change(keys_of(selector)->tracker), context);
}

static void arm_tracker(struct selector *selector)
{
    name_tracker_arm(keys_of(selector)->tracker);
}

static void release_tracked(struct selector *selector)
{
    name_tracker_fini(keys_of(selector)->tracker);
    free(keys_of(selector)->tracker);
    release_key_watches(selector);
}

struct selector *selector_of_names(struct owner_table *owner_table, struct slices names)
{
    static const struct selector_type short_list = {collect_names, presence_in_names, true,
                                                    each_key_watch, .fini = release_key_watches};
    static const struct selector_type long_list = {
        collect_tracked, presence_in_names,       true,
        visit_tracker,   .fini = release_tracked, .arm = arm_tracker};
    if (names.count <= SHORT_LIST_MAX)
        return create(&short_list, owner_table, KEY_WATCH_NAME, names);
    struct selector *selector = create(&long_list, owner_table, KEY_WATCH_NAME, names);
    struct keys *keys = CONTAINER_OF(selector, struct keys, selector);
    keys->tracker = mem_zalloc(1, sizeof *keys->tracker);
    name_tracker_set_list(keys->tracker, keys->key_watches, keys->count);
    return selector;
}

struct index_walk {
    uint64_t after;
    size_t steps;
    struct candidates *candidates;
};

static bool add_indexed(struct record *record, void *context)
{
    struct index_walk *walk = context;
    if (record->stamp > walk->after)
        candidates_add(walk->candidates, record);
    return walk->steps-- > 0;
}

/* As walk_changed, but through the keys under the prefixes. */
static bool walk_index(const struct keys *prefixes, struct index_walk walk)
{
    for (size_t i = 0; i < prefixes->count; i++)
        if (prefixes->key_watches[i]->last_change.tick > walk.after &&
            !key_index_visit(prefixes->owner_table, key_watch_text(prefixes->key_watches[i]),
                             add_indexed, &walk))
            return false;
    return true;
}

/* Either the keys under the prefixes or the table's changes may be the fewer by far, so each is
 * tried in turn, with more steps every time. */
static void collect_prefixes(const struct selector *selector, struct standpoint standpoint,
                             struct candidates *candidates)
{
    const struct keys *prefixes = keys_of(selector);
    bool delta = standpoint.since != SINCE_NEVER;
    uint64_t after = standpoint_tick(standpoint);
    for (size_t steps = delta ? FIRST_WALK_STEPS : CANDIDATES_MAX; steps <= CANDIDATES_MAX;
         steps *= 4)
        if (walk_index(prefixes, (struct index_walk){after, steps, candidates}) ||
            (delta && walk_changed(prefixes, after, steps, candidates)))
            return;
    candidates->scan = true;
}

static struct presence presence_in_prefixes(const struct selector *selector,
                                            const struct record *record,
                                            struct standpoint standpoint)
{
    (void)standpoint;
    bool under = has_prefix_of(keys_of(selector), record);
    return (struct presence){under, under, under};
}

struct selector *selector_of_prefixes(struct owner_table *owner_table, struct slices prefixes)
{
    static const struct selector_type type = {collect_prefixes, presence_in_prefixes, true,
                                              each_key_watch, .fini = release_key_watches};
    return create(&type, owner_table, KEY_WATCH_PREFIX, prefixes);
}
