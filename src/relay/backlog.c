#include "backlog.h"

#include <stdlib.h>

#include "tickfan/base/number.h"

void backlog_init(struct backlog *backlog, size_t buffer)
{
    *backlog = (struct backlog){.buffer = buffer};
    list_init(&backlog->partitions);
}

void backlog_fini(struct backlog *backlog)
{
    REQUIRE(list_empty(&backlog->partitions) && backlog->bytes == 0);
    map_fini(&backlog->partitions_by_name);
    map_fini(&backlog->lanes);
}

struct partition_name {
    const char *topic;
    int32_t id;
};

static uint64_t partition_hash(const char *topic, int32_t id)
{
    return hash_bytes(slice_of(topic), (uint64_t)id);
}

static bool partition_matches(const void *item, const void *key)
{
    const struct partition *partition = item;
    const struct partition_name *name = key;
    return partition->id == name->id && strcmp(partition->topic, name->topic) == 0;
}

struct partition *backlog_find_partition(const struct backlog *backlog, const char *topic,
                                         int32_t id)
{
    return map_find(&backlog->partitions_by_name, partition_hash(topic, id), partition_matches,
                    &(struct partition_name){topic, id});
}

struct partition *backlog_add_partition(struct backlog *backlog, const char *topic, int32_t id)
{
    struct partition *partition = mem_alloc(sizeof *partition);
    *partition = (struct partition){
        .topic = slice_dup(slice_of(topic)),
        .id = id,
        .next_offset = OFFSET_UNKNOWN,
        .begun_offset = OFFSET_UNKNOWN,
        .stored_offset = OFFSET_UNKNOWN,
        .end_offset = OFFSET_UNKNOWN,
    };
    list_init(&partition->records);
    list_init(&partition->link);
    list_append(&backlog->partitions, &partition->link);
    map_insert(&backlog->partitions_by_name, partition_hash(topic, id), partition);
    return partition;
}

static struct relay_record *record_at(const struct list *link)
{
    return CONTAINER_OF(link, struct relay_record, in_partition);
}

void backlog_drop_partition(struct backlog *backlog, struct partition *partition)
{
    REQUIRE(partition->in_flight == 0);
    while (!list_empty(&partition->records))
        backlog_finish(backlog, record_at(list_shift(&partition->records))->lane, 1);
    backlog->full_count -= partition->full;
    map_remove(&backlog->partitions_by_name, partition_hash(partition->topic, partition->id),
               partition);
    list_remove(&partition->link);
    free(partition->topic);
    free(partition);
}

struct lane_name {
    const struct partition *partition;
    struct slice key;
};

static bool lane_matches(const void *item, const void *key)
{
    const struct lane *lane = item;
    const struct lane_name *name = key;
    return lane->partition == name->partition && slice_equal(lane->last->key, name->key);
}

static struct lane *open_lane(struct backlog *backlog, struct partition *partition, uint64_t hash)
{
    struct lane *lane = mem_alloc(sizeof *lane);
    *lane = (struct lane){.partition = partition, .hash = hash};
    list_init(&lane->link);
    map_insert(&backlog->lanes, hash, lane);
    return lane;
}

static void close_lane(struct backlog *backlog, struct lane *lane)
{
    map_remove(&backlog->lanes, lane->hash, lane);
    list_remove(&lane->link);
    free(lane->trouble.reason);
    free(lane);
}

struct lane *backlog_add(struct backlog *backlog, struct partition *partition,
                         const struct relay_record *record)
{
    REQUIRE(!partition->leaving);
    /* Records without a key share the lane of the empty key, and so keep their order. */
    struct lane_name name = {partition, record->key};
    uint64_t hash = hash_bytes(name.key, (uintptr_t)partition);
    struct lane *known = map_find(&backlog->lanes, hash, lane_matches, &name);
    struct lane *lane = known ? known : open_lane(backlog, partition, hash);

    struct relay_record *copy = relay_record_copy(record);
    copy->lane = lane;
    copy->next = NULL;
    *(known ? &lane->last->next : &lane->first) = copy;
    lane->last = copy;
    list_append(&partition->records, &copy->in_partition);
    partition->next_offset = record->offset + 1;
    partition->bytes += relay_record_size(copy);
    backlog->bytes += relay_record_size(copy);
    backlog->records++;
    return known ? NULL : lane;
}

void backlog_reach(struct partition *partition, int64_t offset)
{
    REQUIRE(!partition->leaving);
    partition->next_offset = offset;
}

static void free_record(struct backlog *backlog, struct relay_record *record)
{
    record->lane->partition->bytes -= relay_record_size(record);
    backlog->bytes -= relay_record_size(record);
    backlog->records--;
    list_remove(&record->in_partition);
    free(record);
}

bool backlog_finish(struct backlog *backlog, struct lane *lane, size_t count)
{
    for (; count > 0; count--) {
        struct relay_record *record = lane->first;
        lane->first = record->next;
        free_record(backlog, record);
    }
    if (lane->first)
        return true;
    close_lane(backlog, lane);
    return false;
}

void backlog_unread(struct backlog *backlog, struct partition *partition)
{
    /* Lanes link forwards only, so one pass finds each lane's new end as it goes. */
    bool unreading = false;
    for (struct list *link = partition->records.next, *next; link != &partition->records;
         link = next) {
        next = link->next;
        struct relay_record *record = record_at(link);
        struct lane *lane = record->lane;
        if (!unreading && record->offset <= partition->begun_offset) {
            lane->last = record;
            continue;
        }
        if (!unreading)
            partition->next_offset = record->offset;
        unreading = true;
        if (record == lane->first) {
            backlog_finish(backlog, lane, 1);
        } else {
            lane->last->next = NULL;
            free_record(backlog, record);
        }
    }
}

const struct relay_record *backlog_oldest(const struct partition *partition)
{
    return list_empty(&partition->records) ? NULL : record_at(partition->records.next);
}

int64_t backlog_commit_point(const struct partition *partition)
{
    const struct relay_record *oldest = backlog_oldest(partition);
    return oldest ? oldest->offset : partition->next_offset;
}

static bool holding(struct backlog *backlog, int64_t now_us)
{
    /* Beside a partition that does not drain, waiting would only slow the healthy ones. */
    if (backlog->full_count > 0)
        return false;
    if (backlog->bytes <= backlog->buffer - backlog->buffer / 16)
        backlog->hold_end_us = 0;
    else if (backlog->bytes >= backlog->buffer && backlog->hold_end_us == 0)
        backlog->hold_end_us = now_us + BACKLOG_HOLD_MS * 1000;
    return now_us < backlog->hold_end_us;
}

bool backlog_wants_records(struct backlog *backlog, int64_t now_us)
{
    return !holding(backlog, now_us);
}

void backlog_review(struct backlog *backlog, struct partition *partition, int64_t now_us)
{
    /* A partition may always use its share, so one that is blocked does not starve the others. */
    size_t share = backlog->buffer / backlog->partitions_by_name.count;
    bool full = partition->full
                    ? partition->bytes > share / 2 && backlog->bytes > backlog->buffer / 2
                    : partition->bytes >= share && backlog->bytes >= backlog->buffer &&
                          !holding(backlog, now_us);
    backlog->full_count = backlog->full_count - partition->full + full;
    partition->full = full;
}

void backlog_add_event_id(struct buf *out, const struct relay_record *record)
{
    const struct partition *partition = record->lane->partition;
    buf_add_text(out, partition->topic);
    buf_add_char(out, ':');
    number_add_int(out, partition->id);
    buf_add_char(out, ':');
    number_add_int(out, record->offset);
}
