/* A running source: its readers say how they are doing, and this makes one status of it. */
#pragma once

#include "tickfan/base/log.h"
#include "tickfan/broker/redis.h"
#include "tickfan/ingest/intake.h"

enum {
    PAUSE_MS = 5 /* between looks at a full queue */
};

enum source_part {
    PART_FEED,
    PART_SEED,
    PART_LOAD,
    PART_COUNT
};

enum health {
    HEALTH_READY,
    HEALTH_BUSY, /* connecting for the first time, or catching up */
    HEALTH_DOWN,
};

/* When the serving thread takes the batch. */
struct ticks {
    int64_t every_us;
    _Atomic int64_t due_us;
};

struct source;

/* What fills in the values that the feed itself will not give: a seed, a load. */
struct backfill_hooks {
    /* The feed misses nothing from here on. `anew`: for the first time, or after a loss. */
    void (*attached)(struct source *source, bool anew);
    void (*feed_down)(struct source *source);
};

/* What reads one kind of broker. */
struct reader_kind {
    /* NULL if waiting cannot help. Runs before the thread starts. */
    void *(*create)(struct source *source, struct error *error);
    void (*destroy)(void *reader);
    /* There may be a backlog: takes the broker's present ends as targets. NULL if it has none. */
    void (*resync)(void *reader);
};

struct source {
    const struct source_options *options;
    unsigned index;
    struct intake *intake;
    int64_t ttl_ms;   /* of its stream */
    int64_t delay_ms; /* likewise */
    struct ev_loop *loop;
    struct worker *lookups;
    const struct ticks *ticks;
    const struct backfill_hooks *backfill;

    bool attached;
    struct {
        enum health health;
        char detail[SOURCE_DETAIL_BYTES];
    } parts[PART_COUNT];
    struct source_report report;
    bool caught_up;   /* its readers have all been ready at once */
    int64_t heard_ms; /* steady time of the last message, or of going live */
    bool silent;
    bool dropping;
    struct log_limit limit;
};

extern const struct reader_kind pubsub_reader;
extern const struct reader_kind redis_streams_reader;
extern const struct reader_kind kafka_reader;
extern const struct reader_kind demo_reader;

/* The members up to `backfill` are set already. */
void source_init(struct source *source);
/* Notices silence; for a timer. */
void source_watch(struct source *source, struct moment now);

void source_deliver(struct source *source, const struct message *message, struct moment now);
void source_report(struct source *source, enum source_part part, enum health health,
                   const char *detail);
/* The broker is gone. If that leaves a first replay `behind`, the source goes on warming up: what
 * it holds are values from the middle of the history. */
void source_report_lost(struct source *source, bool behind, const char *why);
/* Before a resync. A source of which clients have been shown nothing yet goes on warming up, or
 * they would be served an empty table. */
void source_expect_backlog(struct source *source);
void source_report_lag(struct source *source, int64_t lag);
/* From here on the feed misses nothing, so this is the time to seed and load. `after_loss`: it may
 * have missed messages before. Call it before reporting the feed ready. */
void source_attach(struct source *source, bool after_loss);

struct redis_link *source_open_redis(struct source *source, const struct redis_handler *handler,
                                     void *context);
/* Its `start`, which on a delayed stream counts back from the delayed time. */
int64_t source_start_ms(const struct source *source);
/* How often to make sure that the broker has nothing more. Expiry waits for that. */
int64_t source_check_every_ms(const struct source *source, int64_t usual_ms);

/* How long a reader that found no room waits before it looks again. */
int64_t source_pause_ms(const struct source *source);

/* Starts the timer anew, to fire once. */
void timer_after(struct ev_loop *loop, ev_timer *timer, int64_t delay_ms);
