#include "tickfan/ingest/ingest.h"

#include <malloc.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "loads.h"
#include "redis/seed.h"
#include "schema_fetcher.h"

enum {
    LOOKUPS_AT_ONCE = 8,
    LARGE_DECODES_AT_ONCE = 2,
    DECODER_NICENESS = 10, /* where they share a core, serving goes first */
    UPKEEP_EVERY_MS = 25,
    SWAP_POLL_MS = 2,
};

/* What works for one source. */
struct source_workers {
    const struct reader_kind *kind; /* NULL if it only loads */
    void *reader;
    struct seed *seed;
    struct schema_fetcher *schemas; /* NULL without a registry */
    struct job decode;              /* of a large message */
    struct source *source;
};

struct ingest {
    struct intake *intake;
    struct ev_loop *loop;
    struct worker *lookups;
    struct worker *decoders;
    struct worker *registries;
    struct loads *loads;
    struct source *sources;
    struct source_workers workers[SOURCES_MAX];
    size_t source_count;
    struct ticks ticks;
    ev_timer upkeep;
    ev_check pass_begins;
    ev_prepare pass_ends;
    int64_t checked_us; /* for a standstill */
    struct log_limit limit;
    ev_async stop;
    pthread_t thread;
    bool running;
};

static void on_upkeep(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)timer, (void)events;
    struct ingest *ingest = ev_userdata(loop);
    struct moment now = clock_now();
    for (size_t i = 0; i < ingest->source_count; i++)
        source_watch(&ingest->sources[i], now);
}

static void resync(void *context, unsigned index)
{
    struct ingest *ingest = context;
    struct source *source = &ingest->sources[index];
    const struct source_workers *workers = &ingest->workers[index];
    if (!workers->kind || !workers->kind->resync ||
        !(source->caught_up || source->report.link == LINK_UP))
        return;
    source_expect_backlog(source);
    workers->kind->resync(workers->reader);
}

/* Returns the time. What has piled up while the process was stopped is a backlog, and no news. */
static struct moment check_for_standstill(struct ingest *ingest)
{
    struct moment now = clock_now();
    int64_t gap_us = now.steady_us - ingest->checked_us;
    ingest->checked_us = now.steady_us;
    if (gap_us <= STANDSTILL_MS * 1000L)
        return now;
    log_limited(&ingest->limit, LOG_LEVEL_WARN, "reading has stood still for %.1f s",
                (double)gap_us / 1e6);
    intake_note_time(ingest->intake, now);
    for (unsigned i = 0; i < ingest->source_count; i++)
        resync(ingest, i);
    return now;
}

/* Before any reader runs. */
static void on_pass_begins(struct ev_loop *loop, ev_check *check, int events)
{
    (void)check, (void)events;
    check_for_standstill(ev_userdata(loop));
}

static void on_pass_ends(struct ev_loop *loop, ev_prepare *prepare, int events)
{
    (void)prepare, (void)events;
    struct ingest *ingest = ev_userdata(loop);
    /* A stop may also fall among the readers, whose messages are handed over only now. */
    enum intake_pace pace = intake_work(ingest->intake, check_for_standstill(ingest));
    /* Where they share a core, the serving thread would otherwise wait out whole time slices. */
    if (intake_is_amid_large_message(ingest->intake))
        sched_yield();
    if (pace != INTAKE_IDLE)
        timer_after(loop, &ingest->upkeep, pace == INTAKE_BUSY ? 0 : SWAP_POLL_MS);
    else if (!ev_is_active(&ingest->upkeep))
        timer_after(loop, &ingest->upkeep, UPKEEP_EVERY_MS);
}

static void run_decode(struct job *job)
{
    const struct source *source = CONTAINER_OF(job, struct source_workers, decode)->source;
    setpriority(PRIO_PROCESS, (id_t)gettid(), DECODER_NICENESS);
    intake_decode(source->intake, source->index);
}

static void on_decoded(struct job *job)
{
    const struct source *source = CONTAINER_OF(job, struct source_workers, decode)->source;
    if (!job->cancelled)
        intake_decoded(source->intake, source->index);
}

static void decode_elsewhere(void *context, unsigned source)
{
    struct ingest *ingest = context;
    struct source_workers *workers = &ingest->workers[source];
    workers->source = &ingest->sources[source];
    workers->decode = (struct job){.run = run_decode, .done = on_decoded};
    worker_submit(ingest->decoders, &workers->decode);
}

static void on_answer_applied(void *context, unsigned source, struct slice owner, bool usable)
{
    struct ingest *ingest = context;
    loads_answer_applied(ingest->loads, &ingest->sources[source], owner, usable);
}

static void fetch_schema(void *context, unsigned source, const char *path)
{
    struct ingest *ingest = context;
    schema_fetcher_ask(ingest->workers[source].schemas, path);
}

/* The allocator would keep what a replay needed for good. */
static void on_memory_freed(void *context)
{
    (void)context;
    malloc_trim(0);
}

static void on_stop(struct ev_loop *loop, ev_async *stop, int events)
{
    (void)stop, (void)events;
    ev_break(loop, EVBREAK_ALL);
}

static void on_attached(struct source *source, bool anew)
{
    struct ingest *ingest = ev_userdata(source->loop);
    if (ingest->workers[source->index].seed)
        seed_start(ingest->workers[source->index].seed);
    if (anew)
        loads_restart(ingest->loads, source);
}

static void on_feed_down(struct source *source)
{
    struct ingest *ingest = ev_userdata(source->loop);
    loads_start_once(ingest->loads, source);
}

static const struct reader_kind *reader_kind(const struct source_options *options)
{
    if (options->demo)
        return &demo_reader;
    if (options->kafka.brokers)
        return &kafka_reader;
    if (options->redis)
        return options->redis_streams.count ? &redis_streams_reader : &pubsub_reader;
    return NULL;
}

static bool start_source(struct source *source, struct source_workers *workers, struct error *error)
{
    const struct ingest *ingest = ev_userdata(source->loop);
    if (source->options->registry)
        workers->schemas = schema_fetcher_create(source, ingest->registries);
    source_init(source);
    workers->kind = reader_kind(source->options);
    if (!workers->kind) {
        source_attach(source, false);
        source_report(source, PART_FEED, HEALTH_READY, "");
        return true;
    }
    if (source->options->seed)
        workers->seed = seed_create(source);
    workers->reader = workers->kind->create(source, error);
    return workers->reader != NULL;
}

static void stop_source(struct source_workers *workers)
{
    if (workers->reader)
        workers->kind->destroy(workers->reader);
    seed_destroy(workers->seed);
    schema_fetcher_destroy(workers->schemas);
}

static bool init_sources(struct ingest *ingest, const struct ingest_options *options,
                         struct error *error)
{
    static const struct backfill_hooks backfill = {on_attached, on_feed_down};
    for (unsigned i = 0; i < options->source_count; i++) {
        ingest->sources[i] =
            (struct source){.options = &options->sources[i],
                            .index = i,
                            .intake = ingest->intake,
                            .ttl_ms = options->streams[options->sources[i].stream].ttl_ms,
                            .delay_ms = options->streams[options->sources[i].stream].delay_ms,
                            .loop = ingest->loop,
                            .lookups = ingest->lookups,
                            .ticks = &ingest->ticks,
                            .backfill = &backfill};
        struct error why = {0};
        if (!start_source(&ingest->sources[i], &ingest->workers[i], &why))
            return error_at(error, why.line, "source %s: %s", options->sources[i].name, why.text);
    }
    return true;
}

static void start_watchers(struct ingest *ingest)
{
    ev_async_init(&ingest->stop, on_stop);
    ev_async_start(ingest->loop, &ingest->stop);
    ev_init(&ingest->upkeep, on_upkeep);
    ev_set_priority(&ingest->upkeep, -1);
    ev_check_init(&ingest->pass_begins, on_pass_begins);
    ev_set_priority(&ingest->pass_begins, EV_MAXPRI);
    ev_check_start(ingest->loop, &ingest->pass_begins);
    ev_prepare_init(&ingest->pass_ends, on_pass_ends);
    ev_set_priority(&ingest->pass_ends, EV_MAXPRI);
    ev_prepare_start(ingest->loop, &ingest->pass_ends);
    ingest->checked_us = clock_steady_us();
}

struct ingest *ingest_create(const struct ingest_options *options, struct error *error)
{
    struct ingest *ingest = mem_zalloc(1, sizeof *ingest);
    ingest->loop = ev_loop_new(EVFLAG_NOENV | EVFLAG_NOSIGMASK);
    REQUIRE(ingest->loop);
    ev_set_userdata(ingest->loop, ingest);
    ingest->intake =
        intake_create(options,
                      &(struct intake_hooks){ingest, decode_elsewhere, on_answer_applied,
                                             on_memory_freed, fetch_schema, resync},
                      clock_now());
    ingest->decoders = worker_create(ingest->loop, LARGE_DECODES_AT_ONCE);
    /* A thread for each source, so that a registry that hangs holds up only its own. */
    ingest->registries = worker_create(ingest->loop, SOURCES_MAX);
    ingest->lookups = worker_create(ingest->loop, LOOKUPS_AT_ONCE);
    ingest->ticks.every_us = options->tick_ms * 1000;
    ingest->source_count = options->source_count;
    ingest->sources = mem_zalloc(options->source_count, sizeof *ingest->sources);
    ingest->loads = loads_create(ingest->loop, ingest->sources, options->source_count);
    start_watchers(ingest);
    if (init_sources(ingest, options, error))
        return ingest;
    ingest_destroy(ingest);
    return NULL;
}

static void *run(void *loop)
{
    ev_run(loop, 0);
    return NULL;
}

void ingest_start(struct ingest *ingest)
{
    ingest->thread = worker_start_thread("ingest", run, ingest->loop);
    ingest->running = true;
}

void ingest_destroy(struct ingest *ingest)
{
    if (!ingest)
        return;
    if (ingest->running) {
        ev_async_send(ingest->loop, &ingest->stop);
        pthread_join(ingest->thread, NULL);
    }
    for (size_t i = 0; i < ingest->source_count; i++)
        stop_source(&ingest->workers[i]);
    worker_destroy(ingest->decoders);
    worker_destroy(ingest->registries);
    loads_destroy(ingest->loads);
    worker_destroy(ingest->lookups);
    ev_loop_destroy(ingest->loop);
    intake_destroy(ingest->intake);
    free(ingest->sources);
    free(ingest);
}

const struct batch *ingest_swap(struct ingest *ingest)
{
    return intake_swap(ingest->intake);
}

void ingest_set_tick_time(struct ingest *ingest, int64_t due_us)
{
    ingest->ticks.due_us = due_us;
}

void ingest_load_owner(struct ingest *ingest, unsigned stream, struct slice owner)
{
    REQUIRE(stream < STREAMS_MAX);
    loads_ask(ingest->loads, stream, owner);
}
