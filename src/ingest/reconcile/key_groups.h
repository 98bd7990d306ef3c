/* Keys that a source removes together: those of one scope, or those last fed under one message key.
 * A group that has lost its members stays for a while as a removal marker. */
#pragma once

#include "../heap.h"
#include "../named.h"
#include "stamp.h"
#include "tickfan/base/list.h"

struct key_group {
    struct named named;
    struct map *map; /* that holds it */
    struct list members;
    struct stamp stamp; /* of the scope's latest list, or the message key's latest tombstone */
    struct accepted_order *order;
    struct heap_node due; /* in `markers` while it has no members */
};

struct group_member {
    struct key_group *group;
    struct list link;
    struct named *key; /* open or packed */
    uint64_t serial;   /* of the last message that named it */
};

struct key_groups {
    struct heap markers; /* by the time of their stamps */
};

/* Finds the group or makes it, and gives it this stamp. */
struct key_group *key_group_stamp(struct key_groups *groups, struct map *map, struct name name,
                                  struct stamp stamp);
/* Makes `*member`, which may be NULL, a member of the named group, as named by message `serial`. */
void key_group_join(struct key_groups *groups, struct map *map, struct name name,
                    struct group_member **member, struct named *key, uint64_t serial);
void key_group_leave(struct key_groups *groups, struct group_member **member);
/* Notes that message `serial` names the member, which may be NULL. */
void key_group_keep(struct group_member *member, uint64_t serial);
/* A member of the named group that message `serial` has not named, or NULL. */
struct group_member *key_group_unnamed(const struct map *map, struct name name, uint64_t serial);
/* Forgets one marker from before `time_ms`, or past `most` of them. Returns false if there is none.
 */
bool key_groups_forget_one(struct key_groups *groups, int64_t time_ms, size_t most);
/* Frees the groups of a map, but not their members. */
void key_groups_free(struct map *map);
