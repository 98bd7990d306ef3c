#include "pool.h"

#include <errno.h>
#include <stdlib.h>

#include "tickfan/base/log.h"

enum {
    ACCEPTS_PER_PASS = 64,
    TURNS_PER_PASS_US = 2000,
    SWEEP_EVERY_MS = 100,
    EVICTABLE_AFTER_MS = 1000,
    HELD_BYTES_MAX = 64 * 1024 * 1024,
    HELD_BYTES_ALWAYS = 4 * 1024, /* so that large requests cannot crowd out ordinary ones */
};

static const uint32_t time_limits_ms[CONNECTION_LENT] = {
    [CONNECTION_LINGERING] = 2000,
    [CONNECTION_READING] = 10000,
    [CONNECTION_IDLE] = 75000, /* above nginx's 60 s, so that it is nginx that hangs up */
    [CONNECTION_WRITING] = 30000,
};

/* The connection that has been in `state` longest, if that is for at least `age_ms`. */
static struct connection *find_older(const struct pool *pool, unsigned state, uint32_t age_ms)
{
    if (list_empty(&pool->states[state]))
        return NULL;
    struct connection *first =
        CONTAINER_OF(pool->states[state].next, struct connection, state_link);
    return (uint32_t)(pool->now.steady_us / 1000) - first->entered_ms >= age_ms ? first : NULL;
}

static struct connection *find_evictable(const struct pool *pool)
{
    for (unsigned state = 0; state < CONNECTION_LENT; state++) {
        struct connection *oldest =
            find_older(pool, state, state == CONNECTION_LINGERING ? 0 : EVICTABLE_AFTER_MS);
        if (oldest && list_empty(&oldest->queue_link))
            return oldest;
    }
    return NULL;
}

/* Until the next sweep: a listener that stays readable would spin the loop. */
static void pause_accepting(struct pool *pool, const char *cause)
{
    static struct log_limit limit;
    log_limited(&limit, LOG_LEVEL_WARN, "new connections to %s must wait, with %zu open: %s",
                pool->listener.address, pool->count, cause);
    ev_io_stop(pool->loop, &pool->acceptor);
}

/* Returns whether to try for another. */
static bool accept_one(struct pool *pool)
{
    bool full = pool->count >= pool->options.capacity;
    struct connection *evicted = full ? find_evictable(pool) : NULL;
    if (full && !evicted) {
        pause_accepting(pool, "no descriptor is left for them");
        return false;
    }
    int fd = listener_accept(&pool->listener);
    if (fd < 0) {
        if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM)
            pause_accepting(pool, strerror(errno));
        return false;
    }
    if (evicted) {
        connection_close(evicted);
        metric_add(pool->evicted, 1);
    }
    connection_open(pool, fd);
    return true;
}

static void on_acceptable(struct ev_loop *loop, ev_io *watcher, int events)
{
    (void)loop, (void)events;
    struct pool *pool = CONTAINER_OF(watcher, struct pool, acceptor);
    pool->now = clock_now();
    for (int i = 0; i < ACCEPTS_PER_PASS && accept_one(pool);)
        i++;
}

static void free_closed(struct pool *pool)
{
    struct list *closed = &pool->states[CONNECTION_CLOSED];
    while (!list_empty(closed))
        connection_free(CONTAINER_OF(list_shift(closed), struct connection, state_link));
}

static void on_pass(struct ev_loop *loop, ev_check *watcher, int events)
{
    (void)events;
    struct pool *pool = CONTAINER_OF(watcher, struct pool, worker);
    pool->now = clock_now();
    if (!ev_is_active(&pool->more_work))
        pool->caught_up_us = pool->now.steady_us;
    int64_t deadline_us = pool->now.steady_us + TURNS_PER_PASS_US;
    while (!list_empty(&pool->queue) && pool->now.steady_us < deadline_us) {
        input_take_turn(CONTAINER_OF(list_shift(&pool->queue), struct connection, queue_link));
        pool->now = clock_now();
    }
    free_closed(pool);
    pool->repeats = 0;
    if (list_empty(&pool->queue))
        ev_idle_stop(loop, &pool->more_work);
    else
        ev_idle_start(loop, &pool->more_work);
}

static void on_idle(struct ev_loop *loop, ev_idle *watcher, int events)
{
    (void)loop, (void)watcher, (void)events;
}

static void expire(struct pool *pool, unsigned state)
{
    for (struct connection *late; (late = find_older(pool, state, time_limits_ms[state]));) {
        if (state != CONNECTION_WRITING && !list_empty(&late->queue_link)) {
            /* It may be we who are late. */
            list_remove(&late->queue_link);
            input_take_turn(late);
            if (late != find_older(pool, state, time_limits_ms[state]))
                continue;
        }
        input_time_out(late);
    }
}

static void on_sweep(struct ev_loop *loop, ev_timer *watcher, int events)
{
    (void)events;
    struct pool *pool = CONTAINER_OF(watcher, struct pool, sweeper);
    pool->now = clock_now();
    for (unsigned state = 0; state < CONNECTION_LENT; state++)
        expire(pool, state);
    if (pool->listener.fd >= 0)
        ev_io_start(loop, &pool->acceptor);
}

static void make_cells(struct pool *pool)
{
    static const char *const codes[] = {
#define X(status, phrase) #status,
        RESPONSE_STATUSES(X)
#undef X
    };
    struct metrics *metrics = pool->options.metrics;
    const char *name = pool->options.role == LISTENER_ADMIN ? "admin" : "public";
    pool->open = metrics_cell(metrics, METRIC_CONNECTIONS, name, NULL);
    pool->evicted = metrics_cell(metrics, METRIC_CONNECTIONS_EVICTED, name, NULL);
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        pool->responses[i] = metrics_cell(metrics, METRIC_RESPONSES, name, codes[i]);
}

static void start_watchers(struct pool *pool)
{
    ev_io_init(&pool->acceptor, on_acceptable, pool->listener.fd, EV_READ);
    ev_check_init(&pool->worker, on_pass);
    ev_set_priority(&pool->worker, EV_MINPRI); /* after all that fills the queue */
    ev_idle_init(&pool->more_work, on_idle);
    ev_timer_init(&pool->sweeper, on_sweep, SWEEP_EVERY_MS / 1e3, SWEEP_EVERY_MS / 1e3);
    ev_io_start(pool->loop, &pool->acceptor);
    ev_check_start(pool->loop, &pool->worker);
    ev_timer_start(pool->loop, &pool->sweeper);
}

struct pool *pool_create(struct ev_loop *loop, const struct pool_options *options,
                         struct error *error)
{
    struct pool *pool = mem_zalloc(1, sizeof *pool);
    if (!listener_open(&pool->listener, options->role, options->address, error)) {
        listener_close(&pool->listener);
        free(pool);
        return NULL;
    }
    pool->options = *options;
    pool->loop = loop;
    pool->now = clock_now();
    pool->reader = request_reader_create();
    list_init(&pool->queue);
    for (size_t state = 0; state < CONNECTION_STATE_COUNT; state++)
        list_init(&pool->states[state]);
    make_cells(pool);
    start_watchers(pool);
    return pool;
}

void pool_stop_accepting(struct pool *pool)
{
    /* Closing resets whoever is in the backlog, unless systemd keeps it for our successor. */
    while (pool->listener.fd >= 0 && !pool->listener.inherited && accept_one(pool))
        continue;
    ev_io_stop(pool->loop, &pool->acceptor);
    listener_close(&pool->listener);
}

void pool_destroy(struct pool *pool)
{
    if (!pool)
        return;
    pool_stop_accepting(pool);
    REQUIRE(list_empty(&pool->states[CONNECTION_LENT]));
    for (unsigned state = 0; state < CONNECTION_LENT; state++) {
        while (!list_empty(&pool->states[state]))
            connection_close(CONTAINER_OF(pool->states[state].next, struct connection, state_link));
    }
    free_closed(pool);
    ev_check_stop(pool->loop, &pool->worker);
    ev_idle_stop(pool->loop, &pool->more_work);
    ev_timer_stop(pool->loop, &pool->sweeper);
    request_reader_destroy(pool->reader);
    buf_fini(&pool->head);
    buf_fini(&pool->body);
    free(pool);
}

bool pool_busy(const struct pool *pool)
{
    return !list_empty(&pool->queue) || !list_empty(&pool->states[CONNECTION_READING]) ||
           !list_empty(&pool->states[CONNECTION_WRITING]) ||
           !list_empty(&pool->states[CONNECTION_LENT]);
}

int64_t pool_behind_us(const struct pool *pool)
{
    return pool->now.steady_us - pool->caught_up_us;
}

bool pool_may_hold(const struct pool *pool, size_t bytes)
{
    return bytes <= HELD_BYTES_ALWAYS || pool->held_bytes < HELD_BYTES_MAX;
}
