#include "key_groups.h"

#include <stdlib.h>

static struct key_group *find_or_add(struct map *map, struct name name)
{
    struct key_group *group = named_find(map, name);
    if (!group) {
        group = named_add(map, name, sizeof *group);
        group->map = map;
        list_init(&group->members);
    }
    return group;
}

static void forget(struct key_groups *groups, struct key_group *group)
{
    heap_remove(&groups->markers, &group->due);
    free(group->order);
    named_delete(group->map, &group->named);
}

struct key_group *key_group_stamp(struct key_groups *groups, struct map *map, struct name name,
                                  struct stamp stamp)
{
    struct key_group *group = find_or_add(map, name);
    group->stamp = stamp;
    if (list_empty(&group->members))
        heap_set(&groups->markers, &group->due, stamp.time_ms);
    return group;
}

static void unlink_member(struct key_groups *groups, struct group_member *member)
{
    struct key_group *group = member->group;
    list_remove(&member->link);
    if (!list_empty(&group->members))
        return;
    if (stamp_is_backfill(group->stamp) && !group->order)
        forget(groups, group);
    else
        heap_set(&groups->markers, &group->due, group->stamp.time_ms);
}

void key_group_leave(struct key_groups *groups, struct group_member **member)
{
    if (!*member)
        return;
    unlink_member(groups, *member);
    free(*member);
    *member = NULL;
}

void key_group_join(struct key_groups *groups, struct map *map, struct name name,
                    struct group_member **member, struct named *key, uint64_t serial)
{
    if (!*member || !named_is(&(*member)->group->named, name)) {
        key_group_leave(groups, member);
        *member = mem_alloc(sizeof **member);
        **member = (struct group_member){.group = find_or_add(map, name), .key = key};
        list_init(&(*member)->link);
        heap_remove(&groups->markers, &(*member)->group->due);
    }
    key_group_keep(*member, serial);
}

/* Those that are named go to the end, so that finding the others costs only their number. */
void key_group_keep(struct group_member *member, uint64_t serial)
{
    if (!member)
        return;
    member->serial = serial;
    list_append(&member->group->members, &member->link);
}

struct group_member *key_group_unnamed(const struct map *map, struct name name, uint64_t serial)
{
    struct key_group *group = named_find(map, name);
    if (!group || list_empty(&group->members))
        return NULL;
    struct group_member *first = CONTAINER_OF(group->members.next, struct group_member, link);
    return first->serial == serial ? NULL : first;
}

bool key_groups_forget_one(struct key_groups *groups, int64_t time_ms, size_t most)
{
    struct heap_node *due =
        heap_least(&groups->markers, groups->markers.count > most ? INT64_MAX : time_ms - 1);
    if (due)
        forget(groups, CONTAINER_OF(due, struct key_group, due));
    return due != NULL;
}

void key_groups_free(struct map *map)
{
    size_t position = 0;
    for (struct key_group *group; (group = map_next(map, &position));)
        free(group->order);
    named_delete_all(map);
}
