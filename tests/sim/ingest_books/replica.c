/* A replica: the production intake, with readers that do what the real ones do. */
#include <stdio.h>

#include "sim.h"

static struct moment now_of(const struct books_world *world)
{
    return (struct moment){(world->unix_ms - 1700000000000) * 1000, world->unix_ms};
}

void replica_start(struct books_world *world, struct books_replica *replica)
{
    *replica = (struct books_replica){metrics_create()};
    replica->intake = intake_create(&(struct ingest_options){&world->stream, 1, &world->source, 1,
                                                             replica->metrics,
                                                             .packs_every_key = world->seed % 2},
                                    &(struct intake_hooks){0}, now_of(world));
    for (int i = 0; i < PARTITIONS; i++)
        replica->readers[i].partition =
            intake_add_partition(replica->intake, 0, world->source.redis_streams.items[i], -1);
    replica_connect(world, replica, false);
}

void replica_stop(struct books_replica *replica)
{
    intake_destroy(replica->intake);
    metrics_destroy(replica->metrics);
}

static void report(const struct books_world *world, struct books_replica *replica)
{
    bool is_live = !replica->is_cut;
    for (int i = 0; i < PARTITIONS; i++)
        is_live &= !replica->readers[i].behind;
    intake_report(replica->intake, 0,
                  &(struct source_report){is_live ? SOURCE_LIVE : SOURCE_STALE,
                                          replica->is_cut ? LINK_DOWN : LINK_UP},
                  now_of(world));
}

/* Moves on to the partition's next message. False at its end. */
static bool find_next(const struct books_world *world, struct books_reader *reader, int partition)
{
    while (reader->next < world->message_count &&
           world->messages[reader->next].key % PARTITIONS != partition)
        reader->next++;
    return reader->next < world->message_count;
}

static void set_behind(struct books_reader *reader, bool behind)
{
    reader->behind = behind;
    intake_partition_behind(reader->partition, behind);
}

void replica_connect(struct books_world *world, struct books_replica *replica, bool trims)
{
    replica->is_cut = false;
    for (int i = 0; i < PARTITIONS; i++) {
        struct books_reader *reader = &replica->readers[i];
        if (trims && find_next(world, reader, i) && one_in(world, 2)) {
            reader->next++;
            replica->has_missed = true;
            intake_partition_starts(replica->intake, reader->partition,
                                    (struct partition_position){(uint64_t)reader->next}, 0);
            intake_break(replica->intake, 0);
        }
        set_behind(reader, find_next(world, reader, i));
    }
    report(world, replica);
}

void replica_cut(const struct books_world *world, struct books_replica *replica)
{
    replica->is_cut = true;
    report(world, replica);
}

static void read_some(struct books_world *world, struct books_replica *replica, int partition,
                      int count)
{
    struct books_reader *reader = &replica->readers[partition];
    for (; count > 0 && find_next(world, reader, partition); count--, reader->next++) {
        const struct books_message *given = &world->messages[reader->next];
        char key[] = {'K', (char)('0' + given->key), 0};
        struct message message = {
            {.payload = slice_of(given->json), .key = slice_of(key), .time_ms = given->unix_ms},
            .is_tombstone = !given->json,
            .partition = reader->partition,
            .position = {(uint64_t)reader->next}};
        REQUIRE(intake_message(replica->intake, 0, &message, now_of(world)));
    }
    if (find_next(world, reader, partition))
        return;
    intake_partition_ended(reader->partition, now_of(world).steady_us);
    set_behind(reader, false);
}

static void take_batch(struct books_replica *replica)
{
    const struct batch *batch = intake_swap(replica->intake);
    for (size_t i = 0; i < batch->notice_count; i++)
        for (enum book_field field = 0; field < BOOK_FIELD_COUNT; field++)
            if (batch->notices[i].type == NOTICE_FIELD &&
                slice_equal(batch->notices[i].key, book_field_names[field]))
                replica->fields[replica->field_count++] = field;
    struct buf text = {0};
    for (size_t i = 0; i < batch->record_count; i++) {
        const struct pending_record *record = batch->records[i];
        for (size_t j = 0; j < record->field_count; j++) {
            const struct pending_field *field = &record->fields[j];
            text.len = 0;
            if (!value_is_gone(&field->value))
                value_add_json(&text, &field->value);
            snprintf(replica->values[record->key.ptr[1] - '0'][replica->fields[field->id]],
                     sizeof replica->values[0][0], "%s", buf_text(&text));
        }
    }
    buf_fini(&text);
}

void replica_run(struct books_world *world, struct books_replica *replica, bool all)
{
    int first = pick(world, PARTITIONS);
    for (int i = 0; !replica->is_cut && i < PARTITIONS; i++) {
        int count = one_in(world, 2) ? 0 : pick(world, 20);
        read_some(world, replica, (first + i) % PARTITIONS, all ? MESSAGES_MAX : count);
    }
    report(world, replica);
    while (intake_work(replica->intake, now_of(world)) == INTAKE_BUSY)
        continue;
    take_batch(replica);
}

const char *replica_record(const struct books_replica *replica, int key)
{
    static char text[sizeof replica->values[0] + 1];
    size_t length = 0;
    text[0] = 0;
    for (enum book_field field = 0; field < BOOK_FIELD_COUNT; field++)
        if (replica->values[key][field][0])
            length += (size_t)snprintf(text + length, sizeof text - length, "%s ",
                                       replica->values[key][field]);
    return text;
}
