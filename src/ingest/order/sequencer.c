#include "sequencer.h"

#include <stdalign.h>

#include "tickfan/store/event_log.h"

enum {
    TIE_BITS = 20, /* of a sort key: the top of the partition's id, as for stamps */
    PARTITION_SHARE_BYTES_MIN = 256 * 1024,
    BLOCK_BYTES_MAX = 32 * 1024,  /* unless one message is larger */
    STANDSTILL_BACKLOG_MS = 1000, /* to read all that Redis keeps for a subscriber */
};

#define AT_ONCE INT64_MIN

/* Messages of one queue, side by side. With a malloc for each, those of some sizes are put among
 * librdkafka's short-lived memory, which slows a replay by a third. */
struct message_block {
    size_t message_count;
    char *next;
    char *end;
    alignas(struct waiting_message) char bytes[];
};

static void queue_init(struct message_queue *queue, struct source_queues *source)
{
    *queue = (struct message_queue){.source = source,
                                    .last_sort_key = AT_ONCE + 1,
                                    .read_until_ms = TIME_UNKNOWN_MS,
                                    .whole_from_ms = TIME_UNKNOWN_MS,
                                    .earliest_ms = INT64_MAX,
                                    .latest_ms = TIME_UNKNOWN_MS,
                                    .repeats_until_ms = TIME_UNKNOWN_MS};
}

void sequencer_add_source(struct sequencer *sequencer, struct source_queues *source,
                          enum source_feed feed, bool required)
{
    *source = (struct source_queues){sequencer, sequencer->sources, feed, required};
    queue_init(&source->plain, source);
    source->plain.whole_from_ms = INT64_MAX;
    queue_init(&source->backfill, source);
    sequencer->sources = source;
}

struct partition *sequencer_add_partition(struct source_queues *source, struct partition partition)
{
    struct message_queue *queue = mem_alloc(sizeof *queue);
    queue_init(queue, source);
    queue->partition = partition;
    source->partitions = mem_grow(source->partitions, source->partition_count,
                                  &source->partition_capacity, sizeof *source->partitions);
    source->partitions[source->partition_count++] = queue;
    source->sequencer->partition_count++;
    return &queue->partition;
}

static struct waiting_message *allocate_message(struct message_queue *queue, size_t size)
{
    size = (size + alignof(struct waiting_message) - 1) & ~(alignof(struct waiting_message) - 1);
    struct message_block *block = queue->first ? queue->last->block : NULL;
    if (!block || (size_t)(block->end - block->next) < size) {
        /* A short queue gets a small block, and one of large messages wastes none. */
        size_t count = MAX(MIN(queue->bytes / 4, BLOCK_BYTES_MAX) / size, 1);
        block = mem_alloc(sizeof *block + count * size);
        *block = (struct message_block){0, block->bytes, block->bytes + count * size};
    }
    block->message_count++;
    struct waiting_message *waiting = (struct waiting_message *)block->next;
    block->next += size;
    waiting->block = block;
    return waiting;
}

static void free_message(const struct waiting_message *waiting)
{
    if (--waiting->block->message_count == 0)
        free(waiting->block);
}

static void free_messages(const struct message_queue *queue)
{
    for (struct waiting_message *waiting = queue->first, *next; waiting; waiting = next) {
        next = waiting->next;
        free_message(waiting);
    }
}

void sequencer_fini(struct sequencer *sequencer)
{
    for (struct source_queues *source = sequencer->sources; source; source = source->next) {
        free_messages(&source->plain);
        free_messages(&source->backfill);
        for (size_t i = 0; i < source->partition_count; i++) {
            free_messages(source->partitions[i]);
            free(source->partitions[i]);
        }
        free(source->partitions);
        heap_fini(&source->heads);
    }
}

void queue_set_behind(struct message_queue *queue, bool behind)
{
    size_t step = (size_t)(behind - queue->behind);
    queue->source->behind_count += step;
    queue->source->awaited_count += queue->first ? 0 : step;
    queue->behind = behind;
}

void queue_note_end(struct message_queue *queue, int64_t time_ms)
{
    queue->read_until_ms = MAX(queue->read_until_ms, time_ms);
    if (queue->whole_from_ms == INT64_MAX)
        queue->whole_from_ms = time_ms;
}

void queue_note_start(struct message_queue *queue, struct partition_position position)
{
    /* After a later start, a break tells of what was lost. */
    if (queue->read_until_ms == TIME_UNKNOWN_MS && (position.major || position.minor))
        queue->whole_from_ms = INT64_MAX;
}

void queue_note_restart(struct message_queue *queue, struct partition_position start,
                        int64_t last_ms)
{
    queue->must_meet_first =
        queue->latest_ms != TIME_UNKNOWN_MS && !position_before(queue->first_position, start);
    queue->kept_until_ms = last_ms;
    queue->reading = ++queue->source->sequencer->readings;
    queue->repeats_until_ms = queue->latest_ms;
    queue->repeats_until = queue->furthest;
}

bool queue_is_ahead(const struct message_queue *queue)
{
    const struct sequencer *sequencer = queue->source->sequencer;
    bool reads_again = queue->repeats_until_ms != TIME_UNKNOWN_MS;
    return sequencer->is_delayed && queue->latest_ms > sequencer->now_ms && !reads_again;
}

bool queue_is_full(const struct message_queue *queue, bool paused)
{
    const struct sequencer *sequencer = queue->source->sequencer;
    size_t most = queue_is_ahead(queue) ? DELAYED_BYTES_MAX : WAITING_BYTES_MAX;
    size_t share = MAX(most / sequencer->partition_count, PARTITION_SHARE_BYTES_MIN);
    /* A pause costs a fetch, so it lasts until there is room for much. */
    size_t factor = paused ? 2 : 1;
    return sequencer->bytes * factor >= most && queue->bytes * factor >= share;
}

static uint64_t hash_of(const struct message *message)
{
    return hash_bytes(message->content.payload,
                      hash_bytes(message->content.key, (uint64_t)message->content.time_ms));
}

/* Another history in the old place has nothing to do with what was read. */
static void check_history(struct message_queue *queue, const struct message *message)
{
    if (queue->must_meet_first && !position_before(message->position, queue->first_position)) {
        queue->must_meet_first = false;
        /* Compaction may have taken the first message, which then proves nothing. */
        if (!position_before(queue->first_position, message->position) &&
            hash_of(message) != queue->first_hash) {
            queue->earliest_ms = INT64_MAX;
            queue->latest_ms = queue->repeats_until_ms = TIME_UNKNOWN_MS;
        }
    }
    if (queue->latest_ms == TIME_UNKNOWN_MS) {
        queue->first_position = message->position;
        queue->first_hash = hash_of(message);
    }
}

/* What Pub/Sub gives just after a standstill may have been published at any time in it. */
static bool follows_standstill(const struct sequencer *sequencer)
{
    return sequencer->now_ms < sequencer->standstill.end_ms + STANDSTILL_BACKLOG_MS;
}

struct message_queue *sequencer_receive(struct source_queues *source, struct timed_message *message)
{
    const struct message *given = &message->given;
    struct message_queue *live = given->partition ? queue_of(given->partition) : &source->plain;
    if (live->whole_from_ms == INT64_MAX && given->origin == ORIGIN_LIVE)
        live->whole_from_ms = message->time_ms;
    message->whole_from_ms = live->whole_from_ms;
    if (live == &source->plain && given->origin == ORIGIN_LIVE &&
        follows_standstill(source->sequencer))
        message->may_have_waited_ms =
            message->time_ms - MAX(live->read_until_ms, source->sequencer->standstill.start_ms);
    if (!given->partition)
        return given->origin == ORIGIN_LIVE ? &source->plain : &source->backfill;
    struct message_queue *queue = queue_of(given->partition);
    if (!message->has_timestamp)
        return queue;
    message->follows_drop = queue->has_dropped;
    message->previous_ms = queue->latest_ms;
    queue->has_dropped = false;
    int64_t time_ms = message->time_ms;
    check_history(queue, given);
    bool was_read =
        !queue->must_meet_first && !position_before(queue->repeats_until, given->position);
    message->is_repeat =
        was_read && time_ms >= queue->earliest_ms && time_ms <= queue->repeats_until_ms;
    message->kept_until_ms = queue->kept_until_ms;
    message->reading = queue->reading;
    if (!was_read || time_ms > queue->repeats_until_ms) {
        queue->repeats_until_ms = TIME_UNKNOWN_MS;
        queue->earliest_ms = MIN(queue->earliest_ms, time_ms);
        queue->latest_ms = MAX(queue->latest_ms, time_ms);
        queue->furthest = given->position;
    }
    queue_note_end(queue, MIN(time_ms, message->arrived_us / 1000));
    return queue;
}

/* While nobody is served, a live source may as well wait too. */
static bool keeps_in_step(const struct source_queues *source)
{
    const struct source_queues *other = source->sequencer->sources;
    while (other && !other->is_warming)
        other = other->next;
    return source->catching_up || other;
}

/* Whether it may still give a message that is earlier than those that wait. One that has lost its
 * broker holds up nobody else, unless nobody is served without it. Nor does one that has lost its
 * registry. */
static bool is_awaited(const struct source_queues *source)
{
    if (source->registry_down)
        return false;
    if (source->link == LINK_CONNECTING)
        return source->feed == FEED_PARTITIONED;
    return (source->link == LINK_UP || source->is_warming) &&
           (source->awaited_count || (source->set_aside && keeps_in_step(source)));
}

static bool waits_for_others(const struct source_queues *source)
{
    if (!keeps_in_step(source))
        return false;
    for (const struct source_queues *other = source->sequencer->sources; other; other = other->next)
        if (other != source && (other->required || !source->required) && is_awaited(other))
            return true;
    return false;
}

static bool may_wait(const struct message_queue *queue)
{
    return !queue->source->sequencer->is_log && queue != &queue->source->plain;
}

static bool is_due(const struct sequencer *sequencer, const struct timed_message *message)
{
    return !sequencer->is_delayed || !message->has_timestamp ||
           message->time_ms <= sequencer->now_ms;
}

static struct message_queue *earliest_due(const struct source_queues *source)
{
    struct heap_node *head = heap_least(&source->heads, INT64_MAX);
    struct message_queue *queue = head ? CONTAINER_OF(head, struct message_queue, head) : NULL;
    return queue && is_due(source->sequencer, &queue->first->message) ? queue : NULL;
}

bool sequencer_has_backlog(const struct source_queues *source)
{
    return earliest_due(source) != NULL;
}

bool sequencer_is_next(const struct message_queue *queue, const struct timed_message *message)
{
    const struct source_queues *source = queue->source;
    if (!is_due(source->sequencer, message))
        return false;
    if (keeps_in_step(source) ? source->sequencer->bytes : source->bytes)
        return false;
    return !may_wait(queue) ||
           (source->awaited_count == (size_t)queue->behind && !waits_for_others(source));
}

static int64_t sort_key(struct message_queue *queue, const struct timed_message *message)
{
    struct sequencer *sequencer = queue->source->sequencer;
    if (sequencer->is_log && !sequencer->is_delayed)
        return sequencer->arrivals++;
    if (queue == &queue->source->plain)
        return AT_ONCE;
    /* One with no timestamp must not hold up those behind it. */
    if (message->has_timestamp || !message->given.partition)
        queue->last_sort_key =
            message->time_ms * (1 << TIE_BITS) + (queue->partition.id >> (32 - TIE_BITS));
    return queue->last_sort_key;
}

struct waiting_message *sequencer_push(struct message_queue *queue,
                                       const struct timed_message *message)
{
    struct source_queues *source = queue->source;
    size_t size = sizeof(struct waiting_message) + codec_message_size(&message->given.content);
    struct waiting_message *waiting = allocate_message(queue, size);
    *waiting = (struct waiting_message){.queue = queue,
                                        .block = waiting->block,
                                        .message = *message,
                                        .sort_key = sort_key(queue, message),
                                        .size = size};
    codec_message_move(&waiting->message.given.content, waiting->bytes);
    if (queue->first) {
        queue->last->next = waiting;
    } else {
        queue->first = waiting;
        source->awaited_count -= queue->behind;
        heap_set(&source->heads, &queue->head, waiting->sort_key);
    }
    queue->last = waiting;
    queue->bytes += size;
    source->bytes += size;
    source->sequencer->bytes += size;
    return waiting;
}

static struct waiting_message *next_of(const struct source_queues *source)
{
    struct message_queue *queue = source->set_aside ? NULL : earliest_due(source);
    if (!queue)
        return NULL;
    if (!may_wait(queue) || (!source->awaited_count && !waits_for_others(source)))
        return queue->first;
    /* Old data beats none while the broker is down. */
    return source->link == LINK_DOWN ? source->backfill.first : NULL;
}

struct waiting_message *sequencer_next(const struct sequencer *sequencer)
{
    struct waiting_message *earliest = NULL;
    for (const struct source_queues *source = sequencer->sources; source; source = source->next) {
        struct waiting_message *next = next_of(source);
        if (next && (!earliest || next->sort_key < earliest->sort_key))
            earliest = next;
    }
    return earliest;
}

void sequencer_pop(struct waiting_message *waiting)
{
    struct message_queue *queue = waiting->queue;
    struct source_queues *source = queue->source;
    queue->first = waiting->next;
    if (queue->first) {
        heap_set(&source->heads, &queue->head, queue->first->sort_key);
    } else {
        heap_remove(&source->heads, &queue->head);
        source->awaited_count += queue->behind;
    }
    queue->bytes -= waiting->size;
    source->bytes -= waiting->size;
    source->sequencer->bytes -= waiting->size;
    free_message(waiting);
}

static int64_t applied_until(const struct message_queue *queue)
{
    return queue->first ? MIN(queue->first->message.time_ms, queue->read_until_ms)
                        : queue->read_until_ms;
}

/* Whether the stream's time goes on without it. Pub/Sub has no past to give, and a source that is
 * not required must not keep the keys of one that is for ever. */
static bool is_absent(const struct source_queues *source)
{
    if (source->link != LINK_DOWN)
        return false;
    if (!source->was_reached && source->feed == FEED_PLAIN)
        return true;
    for (const struct source_queues *other = source->sequencer->sources; other; other = other->next)
        if (!source->required && other->required && other->feed != FEED_NONE)
            return true;
    return false;
}

int64_t sequencer_passed_over_ms(const struct sequencer *sequencer)
{
    int64_t time_ms = INT64_MAX;
    for (const struct source_queues *source = sequencer->sources; source; source = source->next) {
        if (source->feed == FEED_PARTITIONED && is_absent(source))
            return TIME_UNKNOWN_MS;
        if (source->backfill.first)
            time_ms = MIN(time_ms, source->backfill.first->message.time_ms);
    }
    return time_ms;
}

static int64_t source_time(struct source_queues *source, int64_t now_ms)
{
    if (source->feed == FEED_NONE || is_absent(source))
        return now_ms;
    if (source->feed == FEED_PLAIN && source->link == LINK_UP &&
        !follows_standstill(source->sequencer))
        queue_note_end(&source->plain, now_ms);
    if (source->feed == FEED_PLAIN)
        return applied_until(&source->plain);
    int64_t time_ms = source->partition_count ? now_ms : TIME_UNKNOWN_MS;
    for (size_t i = 0; i < source->partition_count; i++)
        time_ms = MIN(time_ms, applied_until(source->partitions[i]) - IN_FLIGHT_MS);
    return time_ms;
}

int64_t sequencer_time(struct sequencer *sequencer)
{
    int64_t time_ms = sequencer->now_ms;
    for (struct source_queues *source = sequencer->sources; source; source = source->next) {
        int64_t own_ms = source_time(source, sequencer->now_ms);
        time_ms = MIN(time_ms, own_ms);
    }
    return time_ms;
}
