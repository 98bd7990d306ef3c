/* A replica: the production intake and table, with readers that do what the real ones do. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "sim.h"

static struct moment now_of(const struct replica *replica)
{
    int64_t unix_ms = replica->world->unix_ms;
    return (struct moment){(unix_ms + replica->steady_offset_ms) * 1000, unix_ms};
}

static void trace(const struct replica *replica, const char *what, int number)
{
    const struct ingest_world *world = replica->world;
    if (world->verbose)
        printf("replica %d at %d: %s %d\n", (int)(replica - world->replicas),
               (int)(world->unix_ms - world->messages[1].unix_ms), what, number);
}

static int partition_count(const struct replica *replica, int source)
{
    return replica->world->scenario.sources[source].partition_count;
}

bool replica_is_behind(const struct replica *replica, int source)
{
    for (int i = 0; i < PARTITIONS; i++)
        if (replica->links[source].readers[i].behind)
            return true;
    return false;
}

static void report(struct replica *replica, int source)
{
    struct sim_link *link = &replica->links[source];
    bool busy = replica_is_behind(replica, source) || (link->up && link->backfills_due);
    link->caught_up |= link->up && !busy;
    struct source_report report = {.state = busy && !link->caught_up ? SOURCE_WARMING
                                            : link->up && !busy      ? SOURCE_LIVE
                                                                     : SOURCE_STALE,
                                   .link = link->up ? LINK_UP : LINK_DOWN};
    intake_report(replica->intake, (unsigned)source, &report, now_of(replica));
}

static void decode_elsewhere(void *context, unsigned source)
{
    ((struct replica *)context)->links[source].decoding = true;
}

static void on_answer_applied(void *context, unsigned source, struct slice owner, bool usable)
{
    (void)owner;
    REQUIRE(usable);
    ((struct replica *)context)->links[source].backfills_due--;
}

void replica_start(struct ingest_world *world, struct replica *replica)
{
    static const char *const names[PARTITIONS] = {"x", "y", "z"};
    const struct scenario *scenario = &world->scenario;
    *replica = (struct replica){world, metrics_create(),
                                .steady_offset_ms = pick(world, 1000000) - world->unix_ms};
    trace(replica, "starts", 0);
    list_init(&replica->woken);
    replica->table = table_create(&scenario->stream, &replica->woken);
    replica->intake = intake_create(
        &(struct ingest_options){&scenario->stream, 1, scenario->options,
                                 (size_t)scenario->source_count, replica->metrics,
                                 .packs_every_key = replica->steady_offset_ms % 2},
        &(struct intake_hooks){replica, decode_elsewhere, on_answer_applied}, now_of(replica));
    for (int source = 0; source < scenario->source_count; source++) {
        replica->links[source].backfill_in = NONE;
        for (int i = 0; i < MIN(partition_count(replica, source), PARTITIONS); i++) {
            struct partition *partition =
                intake_add_partition(replica->intake, (unsigned)source, names[i], -1);
            replica->links[source].readers[i] = (struct sim_reader){partition, .next = 1};
            world->partition_ids[source][i] = partition->id;
        }
    }
}

void replica_stop(struct replica *replica)
{
    intake_destroy(replica->intake);
    table_destroy(replica->table);
    metrics_destroy(replica->metrics);
}

/* The number of the reader's next message, or 0 at the end. */
static int next_message(const struct replica *replica, int source, int partition)
{
    const struct ingest_world *world = replica->world;
    const struct sim_reader *reader = &replica->links[source].readers[partition];
    for (int i = reader->next; i <= world->message_count; i++) {
        const struct sim_message *message = &world->messages[i];
        /* A lost message is there until the next one is published, or its broker steps back. */
        bool is_there =
            !message->is_lost || (i == world->message_count && message->unix_ms == world->unix_ms);
        if (message->source == source && message->partition == partition && is_there)
            return i;
    }
    return 0;
}

static void set_behind(struct sim_reader *reader, bool behind)
{
    reader->behind = behind && !intake_partition_is_ahead(reader->partition);
    intake_partition_behind(reader->partition, reader->behind);
}

static void find_ends(struct replica *replica, int source)
{
    for (int i = 0; i < partition_count(replica, source); i++) {
        struct sim_reader *reader = &replica->links[source].readers[i];
        if (!reader->started || reader->stepped_back) {
            reader->next = 1;
            reader->offset = 0;
            intake_partition_starts(replica->intake, reader->partition,
                                    (struct partition_position){0}, reader->kept_until_ms);
        }
        if (reader->stepped_back)
            intake_break(replica->intake, (unsigned)source);
        reader->started = true;
        reader->stepped_back = false;
        reader->target = replica->world->message_count;
        set_behind(reader, next_message(replica, source, i) != 0);
    }
}

static void subscribe(struct replica *replica, int source)
{
    struct ingest_world *world = replica->world;
    struct sim_link *link = &replica->links[source];
    intake_break(replica->intake, (unsigned)source);
    link->readers[0].next = world->message_count + 1;
    link->backfills_due += link->backfill_in == NONE;
    link->backfill_in = pick(world, 6);
    model_build(world, world->unix_ms, &link->backfilled);
}

void replica_connect(struct replica *replica, int source)
{
    if (replica->links[source].up)
        return;
    trace(replica, "connects", source);
    replica->links[source].up = true;
    if (partition_count(replica, source))
        find_ends(replica, source);
    else
        subscribe(replica, source);
    report(replica, source);
}

void replica_cut(struct replica *replica, int source)
{
    /* Keys expire without a source that is not required, while it has no broker. */
    const struct scenario *scenario = &replica->world->scenario;
    bool any_required = false;
    for (int i = 0; i < scenario->source_count; i++)
        any_required |= scenario->sources[i].required;
    if (scenario->stream.ttl_ms && !scenario->sources[source].required && any_required)
        return;
    trace(replica, "is cut", source);
    replica->links[source].up = false;
    report(replica, source);
}

void replica_resume(struct replica *replica)
{
    if (replica->paused)
        intake_note_time(replica->intake, now_of(replica));
    for (int source = 0; replica->paused && source < replica->world->scenario.source_count;
         source++) {
        if (replica->links[source].up) {
            find_ends(replica, source);
            report(replica, source);
        }
    }
    replica->paused = false;
}

void replica_see_step_back(struct replica *replica, int source, int partition)
{
    struct sim_reader *reader = &replica->links[source].readers[partition];
    const struct ingest_world *world = replica->world;
    if (reader->next > world->message_count && !reader->stepped_back) {
        reader->stepped_back = true;
        /* The lost message has the time of the one before it, which is then made anew too. */
        reader->kept_until_ms = world->messages[world->message_count].unix_ms - 1;
    }
}

static void deliver(struct replica *replica, const struct sim_message *given,
                    struct message message)
{
    struct codec_message rendered = feed_render(replica->world, given);
    message.content.payload = rendered.payload;
    message.content.key = rendered.key;
    message.is_tombstone = given->is_tombstone;
    REQUIRE(intake_message(replica->intake, (unsigned)given->source, &message, now_of(replica)));
}

/* A seed has a message for each key, and a load one for each owner. */
static void backfill(struct replica *replica, int source)
{
    struct ingest_world *world = replica->world;
    struct sim_link *link = &replica->links[source];
    for (int owner = 0; owner < (has_owners(world) ? OWNERS : 1); owner++) {
        struct sim_message answer = {.source = source, .owner = owner, .message_key = NONE};
        for (int key = 0; key < KEYS; key++) {
            int value = link->backfilled.keys[owner][key].values[FIELDS - 1];
            if (value != ABSENT)
                answer.records[answer.record_count++] =
                    (struct sim_record){key, .fields[FIELDS - 1] = value};
        }
        link->backfills_due += has_owners(world);
        deliver(replica, &answer,
                (struct message){.origin = has_owners(world) ? ORIGIN_LOAD : ORIGIN_SEED,
                                 .content.owner = owner_text(world, owner)});
    }
    trace(replica, "is backfilled", source);
    link->backfills_due--;
}

/* Returns false at the partition's end. */
static bool read_one(struct replica *replica, int source, int partition)
{
    struct sim_reader *reader = &replica->links[source].readers[partition];
    int number = replica->links[source].up ? next_message(replica, source, partition) : 0;
    if (!number)
        return false;
    const struct sim_message *message = &replica->world->messages[number];
    trace(replica, reader->behind ? "replays" : "reads", number);
    reader->next = number + 1;
    deliver(replica, message,
            (struct message){.partition = reader->partition,
                             .position = {(uint64_t)reader->offset++},
                             .content.time_ms = reader->partition ? message->unix_ms : 0});
    return true;
}

static void check_end(struct replica *replica, int source, int partition)
{
    struct sim_reader *reader = &replica->links[source].readers[partition];
    if (!replica->links[source].up || !reader->partition)
        return;
    int next = next_message(replica, source, partition);
    if (!next)
        intake_partition_ended(reader->partition, now_of(replica).steady_us);
    /* In step, the hand-over from a backlog to live messages must not reorder them either. */
    if (reader->behind && (!next || (next > reader->target && !replica->world->scenario.in_step)))
        set_behind(reader, false);
    set_behind(reader, reader->behind);
}

static void read_in_any_order(struct replica *replica, bool only_behind)
{
    struct ingest_world *world = replica->world;
    for (int runs = pick(world, 4); runs > 0; runs--) {
        int source = pick(world, world->scenario.source_count);
        int partition = pick(world, MAX(partition_count(replica, source), 1));
        if (only_behind && !replica->links[source].readers[partition].behind)
            continue;
        for (int count = pick(world, 40); count > 0 && read_one(replica, source, partition);
             count--)
            continue;
    }
}

static void read_as_published(struct replica *replica, bool also_behind)
{
    const struct ingest_world *world = replica->world;
    for (int i = 1; i <= world->message_count; i++) {
        const struct sim_message *message = &world->messages[i];
        const struct sim_reader *reader =
            &replica->links[message->source].readers[message->partition];
        if (reader->next <= i && (also_behind || !reader->behind) &&
            next_message(replica, message->source, message->partition) == i)
            read_one(replica, message->source, message->partition);
    }
}

static void work(struct replica *replica, bool all)
{
    struct ingest_world *world = replica->world;
    for (bool more = true; more;) {
        more = intake_work(replica->intake, now_of(replica)) == INTAKE_BUSY;
        for (int source = 0; source < world->scenario.source_count; source++) {
            if (replica->links[source].decoding && (all || one_in(world, 3))) {
                replica->links[source].decoding = false;
                intake_decode(replica->intake, (unsigned)source);
                intake_decoded(replica->intake, (unsigned)source);
                more = true;
            }
        }
    }
}

void replica_idle(struct replica *replica)
{
    if (!replica->paused)
        work(replica, true);
}

static void check_ends(struct replica *replica)
{
    for (int source = 0; source < SOURCES; source++)
        for (int i = 0; i < PARTITIONS; i++)
            check_end(replica, source, i);
}

static bool any_is_behind(const struct replica *replica)
{
    for (int source = 0; source < SOURCES; source++)
        if (replica->links[source].up && replica_is_behind(replica, source))
            return true;
    return false;
}

/* Then a source that has caught up does not wait for the others. */
static bool is_served(const struct replica *replica)
{
    for (int source = 0; source < replica->world->scenario.source_count; source++)
        if (replica->statuses[source].state != SOURCE_WARMING && replica_is_behind(replica, source))
            return true;
    return false;
}

void replica_read(struct replica *replica, bool all)
{
    const struct scenario *scenario = &replica->world->scenario;
    if (replica->paused)
        return;
    read_in_any_order(replica, scenario->in_step);
    bool hurries = scenario->in_step && is_served(replica);
    while (hurries && any_is_behind(replica)) {
        read_in_any_order(replica, true);
        check_ends(replica);
        work(replica, true);
    }
    if (all || scenario->in_step)
        read_as_published(replica, all);
    check_ends(replica);
    for (int source = 0; source < scenario->source_count; source++) {
        struct sim_link *link = &replica->links[source];
        if (link->up && link->backfill_in != NONE && link->backfill_in-- == 0)
            backfill(replica, source);
        if (link->up)
            report(replica, source);
    }
    work(replica, all || scenario->in_step);
}

void replica_swap(struct replica *replica)
{
    const struct batch *batch = intake_swap(replica->intake);
    table_advance(replica->table, ++replica->tick, 0);
    for (size_t i = 0; i < batch->notice_count; i++)
        if (batch->notices[i].type == NOTICE_FIELD)
            table_add_field(replica->table, batch->notices[i].key);
    for (size_t i = 0; i < batch->record_count; i++)
        table_apply(replica->table, batch->records[i]);
    memcpy(replica->statuses, batch->sources, sizeof replica->statuses);
}

void replica_read_table(struct replica *replica, int values[OWNERS][KEYS][FIELDS])
{
    memset(values, 0, sizeof(int[OWNERS][KEYS][FIELDS]));
    for (int owner = 0; owner < (has_owners(replica->world) ? OWNERS : 1); owner++) {
        struct owner_table *own =
            owner_table_acquire(replica->table, owner_text(replica->world, owner));
        for (size_t id = 0; id < own->id_count; id++) {
            const struct record *record = own->records[id];
            for (unsigned field = 0; record && field < owner_table_field_count(own); field++) {
                double number = record_number(record, field);
                int key = record_key(record).ptr[1] - '0';
                int name = owner_table_field(own, field)->name.ptr[1] - '0';
                values[owner][key][name] = isnan(number) ? ABSENT : (int)number;
            }
        }
        owner_table_release(own);
    }
}
