#include "selection.h"

#include <stdlib.h>

enum {
    LOAD_RETRY_MS = 3000,
    EXPIRED_PER_TICK = 8,
};

static uint64_t shape_id(const struct view_part *part)
{
    return part->has_fields ? slices_hash(part->fields, part->compact) : part->compact;
}

static uint64_t access_hash(const struct stream_access *access, uint64_t salt)
{
    uint64_t hash = hash_bytes(access->owner, salt + access->stream);
    if (access->allow.rule)
        hash = hash_bytes(access->allow.canonical, hash);
    return key_filter_hash(&access->keys, hash);
}

/* Views with one hash are taken to be one view. It is seeded, and the owner and the values
 * for `allow` are compared too. */
static uint64_t part_hash(const struct selections *selections, const struct view_part *part)
{
    uint64_t hash = access_hash(&part->access, selections->seed);
    hash = key_filter_hash(&part->keys, hash);
    if (part->follows)
        hash = access_hash(&part->followed, hash);
    uint64_t rest[] = {part->query.hash, shape_id(part), part->has_box,    part->max_points,
                       part->area.x,     part->area.y,   part->area.width, part->area.height};
    return hash_bytes((struct slice){(const char *)rest, sizeof rest}, hash);
}

static bool has_owner(const struct owner_table *owner_table, struct slice owner)
{
    return slice_equal((struct slice){owner_table->owner, owner_table->owner_len}, owner);
}

static bool serves(const void *item, const void *key)
{
    const struct selection *selection = item;
    const struct view_part *part = key;
    const struct owner_log *owner_log = selection->owner_log;
    const struct owner_table *holdings = selection->holdings;
    if (!selection->grant != !part->access.keys.narrow ||
        !allowance_has_terms(selection->allowance, &part->access.allow) ||
        !allowance_has_terms(selection->holdings_allowance, &part->followed.allow))
        return false;
    if (owner_log)
        return slice_equal((struct slice){owner_log->owner, owner_log->owner_len},
                           part->access.owner);
    return has_owner(selection->owner_table, part->access.owner) &&
           (!holdings || has_owner(holdings, part->followed.owner));
}

/* NULL if it lets every key through. */
static struct key_filter *keep_filter(const struct key_filter *filter)
{
    if (!filter->narrow)
        return NULL;
    struct key_filter *copy = mem_alloc(sizeof *copy);
    *copy = key_filter_copy(filter);
    return copy;
}

static void free_filter(struct key_filter *copy)
{
    if (copy)
        key_filter_fini(copy);
    free(copy);
}

/* What `symbols`, `prefix`, `follow` and `bbox` add up to. */
static struct selector *select_wanted(struct selection *selection, const struct view_part *part)
{
    struct owner_table *owner_table = selection->owner_table;
    if (!part->keys.narrow)
        return selector_of_all(owner_table);
    struct selector *wanted[4];
    size_t count = 0;
    if (part->keys.prefixes.count)
        wanted[count++] = selector_of_prefixes(owner_table, part->keys.prefixes);
    if (part->follows)
        wanted[count++] = selector_of_holdings(owner_table, selection->holdings,
                                               &part->followed.keys, selection->holdings_allowance);
    if (part->has_box) {
        wanted[count] = selector_of_box(owner_table, part->area);
        selection->region = selector_box_region(wanted[count++]);
        selection->max_points = (uint16_t)part->max_points;
    }
    if (part->keys.names.count || count == 0)
        wanted[count++] = selector_of_names(owner_table, part->keys.names);
    return selector_of_union(wanted, count);
}

static void add_query(struct selection *selection, const struct view_query *query)
{
    struct expr_condition condition;
    REQUIRE(view_query_condition(query, &condition, &(struct refusal){0}));
    struct selector *inner = selection->selector;
    selection->selector = query->is_ranked
                              ? selector_of_rank(inner, selection->owner_table, condition,
                                                 &query->ranking, selection->fields)
                              : selector_of_condition(inner, selection->owner_table, condition);
    selection->query = query_create(selection, selection->selector, query->is_ranked,
                                    selection->region, selection_points_max(selection, true));
}

static void init_state(struct selection *selection, struct selections *selections,
                       const struct view_part *part)
{
    /* The hash holds the seed, so no other process has this tag. */
    selection->tag = selection->hash >> 4;
    selection->owner_table = owner_table_acquire(selection->stream->table, part->access.owner);
    selection->allowance = allowance_acquire(&selections->allowances, &part->access.allow,
                                             selection->owner_table, NULL);
    selection->exceeds_grant = part->exceeds_grant || part->followed.keys.narrow;
    if (shape_id(part))
        selection->fields = field_choice_create(part->fields, part->compact, shape_id(part));
    if (part->follows) {
        selection->followed = &selections->streams->items[part->followed.stream];
        selection->holdings = owner_table_acquire(selection->followed->table, part->followed.owner);
        selection->holdings_allowance = allowance_acquire(
            &selections->allowances, &part->followed.allow, selection->holdings, NULL);
        selection->loads_owners |= selection->followed->options->loads_owners;
    }
    selection->selector = select_wanted(selection, part);
    if (selection_is_restricted(selection))
        selection->selector =
            selector_of_grant(selection->selector, selection->grant, selection->allowance);
    if (part->query.hash)
        add_query(selection, &part->query);
}

static void init_log(struct selection *selection, struct selections *selections,
                     const struct view_part *part)
{
    struct slice owner = part->access.owner;
    struct slice name = slice_of(selection->stream->options->name);
    selection->tag = hash_stable(owner, hash_stable(name, 0)) >> 4;
    selection->owner_log = owner_log_acquire(selection->stream->log, owner);
    selection->allowance =
        allowance_acquire(&selections->allowances, &part->access.allow, NULL, selection->owner_log);
    selection->log_keys = keep_filter(&part->keys);
}

static struct selection *create(struct selections *selections, const struct view_part *part,
                                uint64_t hash)
{
    struct stream *stream = &selections->streams->items[part->access.stream];
    struct selection *selection = mem_alloc(sizeof *selection);
    *selection = (struct selection){.stream = stream,
                                    .grant = keep_filter(&part->access.keys),
                                    .hash = hash,
                                    .loads_owners = stream->options->loads_owners};
    list_init(&selection->woken);
    list_init(&selection->parked);
    if (stream->table)
        init_state(selection, selections, part);
    else
        init_log(selection, selections, part);
    return selection;
}

static void destroy(struct selections *selections, struct selection *selection)
{
    map_remove(&selections->by_hash, selection->hash, selection);
    watches_clear(&selection->watches);
    list_remove(&selection->woken);
    selector_destroy(selection->selector);
    allowance_release(&selections->allowances, selection->allowance);
    allowance_release(&selections->allowances, selection->holdings_allowance);
    free_filter(selection->grant);
    free_filter(selection->log_keys);
    field_choice_destroy(selection->fields);
    if (selection->holdings)
        owner_table_release(selection->holdings);
    if (selection->owner_table)
        owner_table_release(selection->owner_table);
    else
        owner_log_release(selection->owner_log);
    free(selection->shared);
    free(selection);
}

static void forget_query(struct selections *selections, struct query *query)
{
    query_quota_remove(&selections->quota, query);
    destroy(selections, query->selection);
    query_destroy(query);
}

struct selection *selection_acquire(struct selections *selections, const struct view_part *part,
                                    uint64_t holder)
{
    uint64_t hash = part_hash(selections, part);
    struct selection *selection = map_find(&selections->by_hash, hash, serves, part);
    if (!selection) {
        selection = create(selections, part, hash);
        map_insert(&selections->by_hash, hash, selection);
    }
    selection->references++;
    if (!selection->query)
        return selection;
    query_quota_add_reader(&selections->quota, selection->query, holder,
                           selection->references == 1);
    for (struct query *surplus; (surplus = query_quota_surplus(&selections->quota, holder));)
        forget_query(selections, surplus);
    return selection;
}

void selection_release(struct selections *selections, struct selection *selection)
{
    if (--selection->references > 0)
        return;
    if (!selection->query) {
        destroy(selections, selection);
        return;
    }
    query_queue_remove(selection->query);
    query_quota_set_idle(&selections->quota, selection->query, selections->timing->tick);
}

static bool is_among(const struct selection *selection, struct selection *const *others,
                     size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (others[i] == selection)
            return true;
    return false;
}

/* How many of the view's queries nobody else is reading. */
static size_t count_unread(const struct selections *selections, const struct view *view,
                           struct selection *const *replaced, size_t replaced_count)
{
    uint64_t hashes[VIEW_STREAMS_MAX];
    size_t count = 0;
    for (const struct view_part *part = view->parts; part < view->parts + view->part_count;
         part++) {
        if (!part->query.hash)
            continue;
        hashes[count] = part_hash(selections, part);
        const struct selection *held = map_find(&selections->by_hash, hashes[count], serves, part);
        bool unread = !held || held->references <= is_among(held, replaced, replaced_count);
        for (size_t i = 0; i < count; i++)
            unread &= hashes[i] != hashes[count];
        count += unread;
    }
    return count;
}

bool selections_have_room(const struct selections *selections, const struct view *view,
                          struct selection *const *replaced, size_t replaced_count)
{
    const struct query_quota *quota = &selections->quota;
    size_t added = count_unread(selections, view, replaced, replaced_count);
    if (added == 0)
        return true;
    size_t freed = 0;
    size_t own_freed = 0;
    for (size_t i = 0; i < replaced_count; i++) {
        if (replaced[i]->query && replaced[i]->references == 1) {
            freed++;
            own_freed += query_is_held_by(replaced[i]->query, view->holder);
        }
    }
    size_t used = quota->count - quota->idle_count - freed;
    size_t own_used = query_quota_used_by(quota, view->holder) - own_freed;
    return (added <= freed || used + added <= (size_t)selections->timing->pacing.max_queries) &&
           own_used + added <= QUERIES_PER_HOLDER;
}

void selections_begin_tick(struct selections *selections)
{
    const struct timing *timing = selections->timing;
    uint64_t idle_ticks = timing_ticks(timing, QUERY_IDLE_MS);
    query_queue_begin_tick(&selections->queue);
    struct query *oldest;
    for (size_t done = 0; (oldest = query_quota_oldest(&selections->quota)); done++) {
        bool expired = done < EXPIRED_PER_TICK && timing->tick > oldest->idle_tick + idle_ticks;
        if (!expired && selections->quota.count <= (size_t)timing->pacing.max_queries)
            return;
        forget_query(selections, oldest);
    }
}

void selections_init(struct selections *selections, const struct hub_options *options,
                     struct streams *streams, struct timing *timing)
{
    selections->streams = streams;
    selections->timing = timing;
    selections->seed = options->seed;
    selections->load_owner = options->io.load_owner;
    selections->load_context = options->io.context;
    query_quota_init(&selections->quota);
    query_queue_init(&selections->queue, timing);
}

void selections_fini(struct selections *selections)
{
    for (struct query *idle; (idle = query_quota_oldest(&selections->quota));)
        forget_query(selections, idle);
    query_quota_fini(&selections->quota);
    query_queue_fini(&selections->queue);
    map_fini(&selections->by_hash);
    map_fini(&selections->allowances);
}

static bool owner_table_is_partial(const struct stream *stream,
                                   const struct owner_table *owner_table)
{
    return owner_table && !stream->complete && !owner_table_is_loaded(owner_table);
}

bool selection_is_partial(const struct selection *selection)
{
    return owner_table_is_partial(selection->stream, selection->owner_table) ||
           owner_table_is_partial(selection->followed, selection->holdings);
}

static bool load_owner_table(struct selections *selections, const struct stream *stream,
                             struct owner_table *owner_table)
{
    if (!owner_table || !stream->options->loads_owners)
        return false;
    bool is_loaded = owner_table_is_loaded(owner_table);
    int64_t wait_ms = is_loaded ? stream->options->reload_owners_ms : LOAD_RETRY_MS;
    if (!wait_ms)
        return false;
    int64_t now_us = selections->timing->now.steady_us;
    int64_t asked_us = owner_table->extras->load_asked_us;
    if (!asked_us || now_us - asked_us >= wait_ms * 1000) {
        owner_table_open_extras(owner_table)->load_asked_us = now_us;
        selections->load_owner(selections->load_context,
                               (unsigned)(stream - selections->streams->items),
                               (struct slice){owner_table->owner, owner_table->owner_len});
    }
    return !is_loaded;
}

bool selection_reloads(const struct selection *selection)
{
    return selection->stream->options->reload_owners_ms ||
           (selection->followed && selection->followed->options->reload_owners_ms);
}

bool selection_load(struct selections *selections, struct selection *selection)
{
    bool own = load_owner_table(selections, selection->stream, selection->owner_table);
    return load_owner_table(selections, selection->followed, selection->holdings) || own;
}

bool selection_has_event(const struct selection *selection, const struct log_event *event)
{
    return selection_grants(selection, log_event_key(event)) &&
           (!selection->log_keys ||
            key_filter_passes(selection->log_keys, log_event_folded_key(event))) &&
           (!selection->allowance || allowance_has_event(selection->allowance, event));
}

bool selection_has_every_event(const struct selection *selection)
{
    return !selection->log_keys && !selection_is_restricted(selection);
}
