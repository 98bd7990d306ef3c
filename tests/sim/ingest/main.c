/* The steps of the simulation, and what must hold after each. */
#include <stdio.h>
#include <stdlib.h>

#include "sim.h"
#include "tickfan/base/log.h"

enum {
    QUICK_SEEDS = 60,
    STEPS = 250,
    /* A replica may be this late with an expiry: for records in flight, and for its own pace. */
    EXPIRY_LATE_MS = 700,
};

struct cell {
    int owner;
    int key;
    int field;
};

/* They reach what the quick ones do not. */
static const uint64_t rare_seeds[] = {
    282,   /* a delayed stream stands still */
    356,   /* a delayed stream steps back */
    611,   /* a source is away for longer than removals are remembered */
    6304,  /* a load is that late, after a standstill */
    7052,  /* a load waits that long for another source */
    6800,  /* a broker steps back while the repeats of its last step wait */
    21463, /* a live source decodes a large message while another warms up */
    54758, /* a key is made anew, and an update was outdated by one from its earlier life */
    54908, /* another source first writes to a key while it is made anew */
};

static size_t tables_compared;

static int64_t delayed_now_ms(const struct ingest_world *world)
{
    return world->unix_ms - world->scenario.stream.delay_ms;
}

static void fail(struct replica *replica, struct cell cell, const char *what, int got, int other)
{
    struct ingest_world *world = replica->world;
    if (world->verbose)
        feed_print(world);
    printf("seed %d, replica %d, at %d ms: owner %d K%d.f%d %s: %d, %d\n", (int)world->seed,
           (int)(replica - world->replicas), (int)(world->unix_ms - world->messages[1].unix_ms),
           cell.owner, cell.key, cell.field, what, got, other);
    fflush(stdout);
    _Exit(1);
}

static struct cell cell_at(int index)
{
    return (struct cell){index / (KEYS * FIELDS), index / FIELDS % KEYS, index % FIELDS};
}

static bool any_spreads(const struct scenario *scenario)
{
    for (int i = 0; i < scenario->source_count; i++)
        if (scenario->sources[i].spreads)
            return true;
    return false;
}

/* A change is never back to an older value, nor a step of a replay, nor a removal that the feed has
 * not made. */
static void check_change(struct replica *replica, struct cell cell, int before, int after)
{
    const struct ingest_world *world = replica->world;
    const struct sim_message *old = &world->messages[before];
    const struct sim_message *new = &world->messages[after];
    if (after && new->unix_ms + world->scenario.stream.delay_ms > world->unix_ms)
        fail(replica, cell, "was shown before its time", after, before);
    if (cell.field == FIELDS - 1)
        return; /* a seed may be newer than a message that is still on its way */
    if (before && after && new->unix_ms < old->unix_ms && !old->is_lost)
        fail(replica, cell, "went back", after, before);
    if (after && replica->links[new->source].was_held && replica_is_behind(replica, new->source))
        fail(replica, cell, "was shown in a replay", after, before);
    /* A key that moves between partitions may be missed in one before it is seen in the other. */
    if (after || any_spreads(&world->scenario))
        return;
    struct table_model model;
    model_build(world, delayed_now_ms(world), &model);
    const struct model_key *key = &model.keys[cell.owner][cell.key];
    bool overwritten = key->fed_by[cell.field] != old->source || world->scenario.source_count > 1;
    if (key->last_absent_ms[cell.field] < old->unix_ms &&
        (!overwritten || key->values[cell.field] == before))
        fail(replica, cell, "was removed for no reason", after, before);
}

static void swap_and_check(struct replica *replica)
{
    int values[OWNERS][KEYS][FIELDS];
    replica_swap(replica);
    replica_read_table(replica, values);
    for (int i = 0; i < OWNERS * KEYS * FIELDS; i++) {
        struct cell cell = cell_at(i);
        int before = replica->shown[cell.owner][cell.key][cell.field];
        int after = values[cell.owner][cell.key][cell.field];
        if (after != before)
            check_change(replica, cell, before, after);
    }
    memcpy(replica->shown, values, sizeof values);
    for (int source = 0; source < SOURCES; source++)
        replica->links[source].was_held = replica_is_behind(replica, source);
}

static void run_replicas(struct ingest_world *world, bool read_all)
{
    for (struct replica *replica = world->replicas; replica < world->replicas + REPLICAS;
         replica++) {
        replica_read(replica, read_all);
        if (!replica->paused)
            swap_and_check(replica);
    }
}

static bool is_live(const struct replica *replica)
{
    for (int i = 0; i < replica->world->scenario.source_count; i++)
        if (replica->statuses[i].state != SOURCE_LIVE)
            return false;
    return !replica->paused;
}

static void compare_with_model(struct replica *replica, const struct table_model *model)
{
    const struct ingest_world *world = replica->world;
    int64_t ttl_ms = world->scenario.stream.ttl_ms;
    for (int i = 0; i < OWNERS * KEYS * FIELDS; i++) {
        struct cell cell = cell_at(i);
        const struct model_key *key = &model->keys[cell.owner][cell.key];
        int64_t expired_ms = delayed_now_ms(world) - key->updated_ms - ttl_ms;
        int got = replica->shown[cell.owner][cell.key][cell.field];
        if (got != key->values[cell.field] &&
            !(ttl_ms && expired_ms >= 0 && expired_ms < EXPIRY_LATE_MS))
            fail(replica, cell, "differs from the model", got, key->values[cell.field]);
    }
    tables_compared++;
}

/* The stream's time goes on without a source that is not required and has never been reached. Past
 * the memory of removals, its backlog would then bring fields back. */
static void reach_absent_sources(struct ingest_world *world)
{
    for (int i = 0; i < REPLICAS; i++) {
        struct replica *replica = &world->replicas[i];
        for (int source = 0; source < world->scenario.source_count; source++) {
            const struct sim_source *rules = &world->scenario.sources[source];
            if (rules->required || !rules->partition_count ||
                replica->links[source].readers[0].started)
                continue;
            replica_resume(replica);
            replica_connect(replica, source);
        }
    }
}

/* In steps, or the replicas would take it for a standstill. */
static void pass_time(struct ingest_world *world, int64_t ms)
{
    for (; ms > STANDSTILL_MS; ms -= STANDSTILL_MS) {
        world->unix_ms += STANDSTILL_MS;
        for (int i = 0; i < REPLICAS; i++)
            replica_idle(&world->replicas[i]);
    }
    world->unix_ms += ms;
}

/* Lets the feed rest, so that every replica whose links are up must come to the model's table. */
static void settle(struct ingest_world *world, int64_t rest_ms)
{
    if (rest_ms > EXPIRY_LATE_MS)
        reach_absent_sources(world);
    for (int64_t ms = 0; ms < world->scenario.stream.delay_ms; ms += 400) {
        run_replicas(world, true);
        world->unix_ms += 400;
    }
    for (int i = 0; i < 10; i++) {
        run_replicas(world, true);
        pass_time(world, i == 8 ? rest_ms : i < 9 ? 80 : 0);
    }
    struct table_model model;
    model_build(world, delayed_now_ms(world), &model);
    for (struct replica *replica = world->replicas; replica < world->replicas + REPLICAS;
         replica++) {
        bool connected = !replica->paused;
        for (int i = 0; i < world->scenario.source_count; i++)
            connected &= replica->links[i].up;
        if (connected && !is_live(replica))
            fail(replica, (struct cell){0}, "is not live", 0, 0);
        if (is_live(replica))
            compare_with_model(replica, &model);
    }
}

static void set_links(struct replica *replica, int source, bool up)
{
    const struct scenario *scenario = &replica->world->scenario;
    for (int i = 0; !replica->paused && i < scenario->source_count; i++)
        if (i == source || scenario->in_step)
            (up ? replica_connect : replica_cut)(replica, i);
}

static void step_back(struct ingest_world *world, const struct sim_message *lost)
{
    run_replicas(world, one_in(world, 2));
    world->unix_ms++;
    for (struct replica *replica = world->replicas; replica < world->replicas + REPLICAS;
         replica++) {
        replica_resume(replica);
        set_links(replica, lost->source, false);
        replica_see_step_back(replica, lost->source, lost->partition);
    }
}

static void disturb(struct ingest_world *world, struct replica *replica)
{
    int source = pick(world, world->scenario.source_count);
    if (one_in(world, 60)) {
        replica_stop(replica);
        replica_start(world, replica);
    } else if (one_in(world, 60)) {
        replica->paused = true;
    } else if (one_in(world, 40)) {
        set_links(replica, source, false);
    } else if (one_in(world, 3)) {
        set_links(replica, source, true);
    } else if (one_in(world, 8)) {
        replica_resume(replica);
    }
}

static void take_step(struct ingest_world *world)
{
    /* Timestamps tie, unless a running replica must get them in their order. */
    world->unix_ms += one_in(world, 4) ? world->scenario.in_step : 1 + pick(world, 400);
    const struct sim_message *message = feed_publish(world);
    bool may_cut =
        !world->scenario.stream.ttl_ms || world->scenario.sources[message->source].required;
    if (one_in(world, 40) && may_cut && feed_publish_lost(world))
        step_back(world, message);
    for (int i = 0; i < REPLICAS; i++)
        disturb(world, &world->replicas[i]);
    run_replicas(world, false);
    /* Some rests outlast the memory of removals. */
    if (one_in(world, 15))
        settle(world, one_in(world, 8) ? 70000 : 80);
}

static void run_seed(uint64_t seed)
{
    struct ingest_world *world = mem_zalloc(1, sizeof *world);
    world->seed = world->random.state = seed;
    world->verbose = getenv("VERBOSE") != NULL;
    world->unix_ms = 1800000000000;
    scenario_choose(world);
    for (int i = 0; i < REPLICAS; i++)
        replica_start(world, &world->replicas[i]);
    for (int step = 0; step < STEPS; step++)
        take_step(world);
    for (int i = 0; i < REPLICAS; i++) {
        replica_resume(&world->replicas[i]);
        for (int source = 0; source < world->scenario.source_count; source++)
            replica_connect(&world->replicas[i], source);
    }
    settle(world, 80);
    for (int i = 0; i < REPLICAS; i++)
        replica_stop(&world->replicas[i]);
    scenario_fini(&world->scenario);
    buf_fini(&world->text);
    free(world);
}

int main(int argc, char **argv)
{
    uint64_t first = argc > 1 ? strtoull(argv[1], NULL, 10) : 1;
    uint64_t count = argc > 2 ? strtoull(argv[2], NULL, 10) : argc > 1 ? 1 : QUICK_SEEDS;
    log_configure(LOG_LEVEL_ERROR, LOG_FORMAT_TEXT);
    for (uint64_t seed = first; seed < first + count; seed++)
        run_seed(seed);
    for (size_t i = 0; argc == 1 && i < COUNT_OF(rare_seeds); i++)
        run_seed(rare_seeds[i]);
    printf("%d seeds, %zu tables equal to the model\n", (int)count, tables_compared);
    return tables_compared < count * REPLICAS;
}
