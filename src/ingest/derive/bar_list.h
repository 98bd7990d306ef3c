/* The bars of one symbol and period, oldest first. Only a late trade changes any but the last, so
 * the others are kept packed. */
#pragma once

#include "total.h"

struct bar {
    bool is_packed; /* then the bytes take the place of all that follows */
    bool is_partial;
    bool was_given;   /* to the reconciler */
    bool is_deferred; /* the reconciler is yet to ask for its totals; only the last can be */
    uint32_t change;  /* its place among the changes of the message at hand, from 1; or 0 */
    struct total totals[];
};

struct listed_bar {
    int64_t start_ms;
    struct bar *bar;
};

/* All zeros is an empty one. */
struct bar_list {
    struct listed_bar last; /* a copy, which saves most trades a wait for memory */
    struct listed_bar *bars;
    size_t count;
    size_t capacity;
};

/* How many bars start at or before this time. */
size_t bar_list_count_until(const struct bar_list *list, int64_t time_ms);
/* It stays open, and in its place in memory, until bar_list_pack. */
struct bar *bar_list_open(struct bar_list *list, const struct totals_rules *rules, size_t index);
/* Likewise, or NULL if no bar starts at this time. */
struct bar *bar_list_find(struct bar_list *list, const struct totals_rules *rules,
                          int64_t start_ms);
struct bar *bar_list_add(struct bar_list *list, const struct totals_rules *rules, int64_t start_ms);
/* Harmless on the last bar, and on one that is packed or among a message's changes. */
void bar_list_pack(struct bar_list *list, const struct totals_rules *rules, size_t index,
                   struct buf *scratch);
void bar_list_remove_oldest(struct bar_list *list, const struct totals_rules *rules);
void bar_list_fini(struct bar_list *list, const struct totals_rules *rules);
