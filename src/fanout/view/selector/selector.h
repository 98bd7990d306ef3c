/* One way of picking records from an owner table. Every kind answers the same questions: which
 * records may be news since a tick, whether a record is in it and was, and what wakes it.
 *
 * A view is a small tree of them. The leaves pick by key, holding or place, a union adds those up,
 * and each selector above it narrows the one inside. */
#pragma once

#include "../../stream/streams.h"
#include "../allowance.h"
#include "../field_choice.h"
#include "recent.h"
#include "tickfan/store/geo.h"

enum {
    /* With more records than this to look at, the table is scanned instead of listing them. */
    CANDIDATES_MAX = 16384,
    SORT_FIELDS_MAX = 3,
};

struct candidates {
    uint32_t *ids;
    size_t count;
    bool scan; /* there were too many to list: the ids below `count` are the candidates */
    uint64_t mark;
};

/* What a reader holds. */
struct standpoint {
    uint64_t since; /* SINCE_NEVER: nothing */
    bool points;    /* false where clusters stand in for the records in a box */
    uint64_t
        until; /* if not 0, only `ever` is asked for, and moves from this tick on do not count */
};

/* One watch for each change stamp of a tree, in the order of selector_each_change_stamp. */
struct watches {
    struct watch *items;
    size_t count;
};

/* A bounded piece of work on selectors that keep state. */
struct turn {
    struct timing *timing;
    int64_t work_limit_ns;
    uint32_t *candidates; /* room for CANDIDATES_MAX, until the turn ends */
    struct expr_scratch *scratch;
    struct recent *recent;
};

struct sort_field {
    struct slice name;
    bool descending;
};

struct ranking {
    struct sort_field sort[SORT_FIELDS_MAX];
    size_t sort_count;
    uint32_t offset;
    uint32_t limit;
};

struct selector {
    const struct selector_type *type;
    struct selector *inner; /* the first of those that it is made from, which it owns */
    struct selector *next;  /* of those that its owner is made from */
};

typedef void change_stamp_visitor(struct change_stamp *last_change, void *context);

struct selector_type {
    /* Adds the records that may be news; with SINCE_NEVER, those in it. It may list too many, but
     * never too few: `presence` has the last word. */
    void (*collect)(const struct selector *selector, struct standpoint standpoint,
                    struct candidates *candidates);
    struct presence (*presence)(const struct selector *selector, const struct record *record,
                                struct standpoint standpoint);
    bool is_exact; /* whatever `collect` lists is in it, and always was */

    /* The rest may be NULL, and leave the inner selectors to the functions below. */
    void (*each_change_stamp)(const struct selector *selector, change_stamp_visitor *visit,
                              void *context);
    /* Takes in what has changed outside the records. */
    void (*refresh)(struct selector *selector);
    /* Of one that keeps state: takes in what has changed in the records, and returns false if the
     * turn ends first. Until it returns true, its answers are those of an earlier tick. */
    bool (*catch_up)(struct selector *selector, struct turn *turn);
    /* The oldest tick that it can answer for, where that may be later than its owner table's. */
    uint64_t (*horizon)(const struct selector *selector);
    void (*fini)(struct selector *selector);
    bool has_every_key;
    /* Of one with a change stamp of its own: sees to it that the next change sets that. */
    void (*arm)(struct selector *selector);
};

static inline void selector_collect(const struct selector *selector, struct standpoint standpoint,
                                    struct candidates *candidates)
{
    selector->type->collect(selector, standpoint, candidates);
}

static inline struct presence selector_presence(const struct selector *selector,
                                                const struct record *record,
                                                struct standpoint standpoint)
{
    return selector->type->presence(selector, record, standpoint);
}

static inline bool turn_is_over(const struct turn *turn)
{
    return turn->timing->work_ns >= turn->work_limit_ns;
}

/* Changes after this tick are news. */
static inline uint64_t standpoint_tick(struct standpoint standpoint)
{
    return standpoint.since == SINCE_NEVER ? 0 : standpoint.since;
}

static inline struct presence presence_either(struct presence a, struct presence b)
{
    return (struct presence){a.now || b.now, a.ever || b.ever, a.always || b.always};
}

/* An empty list in `ids`, which has room for CANDIDATES_MAX. It can be added to until the next is
 * begun. */
static inline struct candidates candidates_begin(uint32_t *ids, struct owner_table *owner_table)
{
    return (struct candidates){ids, .mark = ++owner_table->table->mark};
}

/* Returns false, and sets `scan`, if the list is full. */
static inline bool candidates_add(struct candidates *candidates, struct record *record)
{
    if (record->mark == candidates->mark)
        return true;
    if (candidates->count == CANDIDATES_MAX) {
        candidates->scan = true;
        return false;
    }
    __builtin_prefetch(record->placement);
    __builtin_prefetch(record->last_delta);
    record->mark = candidates->mark;
    candidates->ids[candidates->count++] = record->id;
    return true;
}

static inline void candidates_add_name(struct candidates *candidates, const struct key_watch *name,
                                       uint64_t after)
{
    if (name->last_change.tick > after)
        for (struct record *record = name->records; record; record = record_same_name(record))
            candidates_add(candidates, record);
}

/* selector.c */
/* Moves the list to the heap, for free(), if it is still in `borrowed`. */
void candidates_keep(struct candidates *candidates, const uint32_t *borrowed);
void watches_clear(struct watches *watches);
/* Each of these covers a whole tree. */
/* They stay the same, and in the same order. */
void selector_each_change_stamp(const struct selector *selector, change_stamp_visitor *visit,
                                void *context);
/* Call before watching those. */
void selector_arm(struct selector *selector);
/* Call before reading. */
void selector_refresh(struct selector *selector);
/* Refreshes it too. */
MUST_USE bool selector_catch_up(struct selector *selector, struct turn *turn);
uint64_t selector_horizon(const struct selector *selector);
void selector_destroy(struct selector *selector);

/* keys.c. The texts are folded. */
struct selector *selector_of_all(struct owner_table *owner_table);
struct selector *selector_of_names(struct owner_table *owner_table, struct slices names);
struct selector *selector_of_prefixes(struct owner_table *owner_table, struct slices prefixes);
/* follow.c: the keys that are live in `holdings` and pass `grant` and `allowance`, which may be
 * NULL and must outlive it. */
struct selector *selector_of_holdings(struct owner_table *owner_table, struct owner_table *holdings,
                                      const struct key_filter *grant, struct allowance *allowance);
/* box.c */
struct selector *selector_of_box(struct owner_table *owner_table, struct area area);
struct region *selector_box_region(struct selector *box);
/* union.c: what any of them has. There is at least one. */
struct selector *selector_of_union(struct selector *const *selectors, size_t count);
/* grant.c: what `inner` has and both pass. Either may be NULL, and they must outlive it. */
struct selector *selector_of_grant(struct selector *inner, const struct key_filter *grant,
                                   struct allowance *allowance);
/* Its presence for a record that is known to be in `inner`, and to have been all along. */
struct presence selector_grant_presence(const struct selector *grant, const struct record *record,
                                        uint64_t since);
/* condition.c: what `inner` has that meets the condition, which it takes over. */
struct selector *selector_of_condition(struct selector *inner, struct owner_table *owner_table,
                                       struct expr_condition condition);
/* rank.c: likewise, but only a window of them, which `collect` lists first and in order. A record
 * counts only if it has one of the `fields`, which may be NULL for all. */
struct selector *selector_of_rank(struct selector *inner, struct owner_table *owner_table,
                                  struct expr_condition condition, const struct ranking *ranking,
                                  struct field_choice *fields);
size_t selector_rank_window_count(const struct selector *rank);
size_t selector_rank_total(const struct selector *rank);
/* Whether the record is one of the total. */
bool selector_rank_counts(const struct selector *rank, const struct record *record);
