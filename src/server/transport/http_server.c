#include "http_server.h"

#include <errno.h>
#include <stdlib.h>

#include "tickfan/base/log.h"

enum {
    ACCEPTS_PER_PASS = 64,
    TURNS_PER_PASS_US = 2000,
    YIELDING_TURNS_US = 700,
    TIMEOUT_CHECK_EVERY_MS = 100,
    EVICTABLE_AFTER_MS = 1000,
};

static const uint32_t time_limits_ms[CONNECTION_DELEGATED] = {
    [CONNECTION_LINGERING] = 2000,
    [CONNECTION_READING] = 10000,
    [CONNECTION_IDLE] = 75000, /* above nginx's 60 s, so that it is nginx that hangs up */
    [CONNECTION_WRITING] = 30000,
};

/* The connection that has been in `state` longest, if that is for at least `age_ms`. */
static struct connection *find_older(const struct http_server *http, unsigned state,
                                     uint32_t age_ms)
{
    if (list_empty(&http->states[state]))
        return NULL;
    struct connection *first =
        CONTAINER_OF(http->states[state].next, struct connection, state_link);
    return (uint32_t)(http->now.steady_us / 1000) - first->entered_ms >= age_ms ? first : NULL;
}

static struct connection *find_evictable(const struct http_server *http)
{
    for (unsigned state = 0; state < CONNECTION_DELEGATED; state++) {
        struct connection *oldest =
            find_older(http, state, state == CONNECTION_LINGERING ? 0 : EVICTABLE_AFTER_MS);
        if (oldest && list_empty(&oldest->queue_link))
            return oldest;
    }
    return NULL;
}

/* Until the next check of time limits: a listener that stays readable would spin the loop. */
static void pause_accepting(struct http_server *http, const char *cause)
{
    static struct log_limit limit;
    log_limited(&limit, LOG_LEVEL_WARN, "new connections to %s must wait, with %zu open: %s",
                http->listener.address, http->count, cause);
    ev_io_stop(http->loop, &http->accept_watcher);
}

/* Returns whether to try for another. */
static bool accept_one(struct http_server *http)
{
    bool full = http->count >= http->options.capacity;
    struct connection *evicted = full ? find_evictable(http) : NULL;
    if (full && !evicted) {
        pause_accepting(http, "no descriptor is left for them");
        return false;
    }
    int fd = listener_accept(&http->listener);
    if (fd < 0) {
        if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM)
            pause_accepting(http, strerror(errno));
        return false;
    }
    if (evicted) {
        connection_close(evicted);
        metric_add(http->evicted, 1);
    }
    connection_open(http, fd);
    return true;
}

static void on_acceptable(struct ev_loop *loop, ev_io *watcher, int events)
{
    (void)loop, (void)events;
    struct http_server *http = CONTAINER_OF(watcher, struct http_server, accept_watcher);
    http->now = clock_now();
    for (int i = 0; i < ACCEPTS_PER_PASS && accept_one(http);)
        i++;
}

static void free_closed(struct http_server *http)
{
    struct list *closed = &http->states[CONNECTION_CLOSED];
    while (!list_empty(closed))
        connection_free(CONTAINER_OF(list_shift(closed), struct connection, state_link));
}

static void on_pass(struct ev_loop *loop, ev_check *watcher, int events)
{
    (void)events;
    struct http_server *http = CONTAINER_OF(watcher, struct http_server, each_pass);
    http->now = clock_now();
    if (!ev_is_active(&http->more_work))
        http->caught_up_us = http->now.steady_us;
    int64_t deadline_us =
        http->now.steady_us + (http->yields ? YIELDING_TURNS_US : TURNS_PER_PASS_US);
    while (!list_empty(&http->queue) && http->now.steady_us < deadline_us) {
        input_take_turn(CONTAINER_OF(list_shift(&http->queue), struct connection, queue_link));
        http->now = clock_now();
    }
    free_closed(http);
    http->repeats = 0;
    if (list_empty(&http->queue))
        ev_idle_stop(loop, &http->more_work);
    else
        ev_idle_start(loop, &http->more_work);
}

static void on_idle(struct ev_loop *loop, ev_idle *watcher, int events)
{
    (void)loop, (void)watcher, (void)events;
}

static void expire(struct http_server *http, unsigned state)
{
    for (struct connection *late; (late = find_older(http, state, time_limits_ms[state]));) {
        if (state != CONNECTION_WRITING && !list_empty(&late->queue_link)) {
            /* It may be we who are late. */
            list_remove(&late->queue_link);
            input_take_turn(late);
            if (late != find_older(http, state, time_limits_ms[state]))
                continue;
        }
        input_time_out(late);
    }
}

static void on_timeout_timer(struct ev_loop *loop, ev_timer *watcher, int events)
{
    (void)events;
    struct http_server *http = CONTAINER_OF(watcher, struct http_server, timeout_timer);
    http->now = clock_now();
    for (unsigned state = 0; state < CONNECTION_DELEGATED; state++)
        expire(http, state);
    if (http->listener.fd >= 0)
        ev_io_start(loop, &http->accept_watcher);
}

static void make_metrics(struct http_server *http)
{
    static const char *const codes[] = {
#define X(status, phrase) #status,
        RESPONSE_STATUSES(X)
#undef X
    };
    struct metrics *metrics = http->options.metrics;
    const char *name = http->options.role == LISTENER_ADMIN ? "admin" : "public";
    http->open = metrics_cell(metrics, METRIC_CONNECTIONS, name, NULL);
    http->evicted = metrics_cell(metrics, METRIC_CONNECTIONS_EVICTED, name, NULL);
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        http->responses[i] = metrics_cell(metrics, METRIC_RESPONSES, name, codes[i]);
}

static void start_watchers(struct http_server *http)
{
    ev_io_init(&http->accept_watcher, on_acceptable, http->listener.fd, EV_READ);
    ev_check_init(&http->each_pass, on_pass);
    ev_set_priority(&http->each_pass, EV_MINPRI); /* after all that fills the queue */
    ev_idle_init(&http->more_work, on_idle);
    ev_timer_init(&http->timeout_timer, on_timeout_timer, TIMEOUT_CHECK_EVERY_MS / 1e3,
                  TIMEOUT_CHECK_EVERY_MS / 1e3);
    ev_io_start(http->loop, &http->accept_watcher);
    ev_check_start(http->loop, &http->each_pass);
    ev_timer_start(http->loop, &http->timeout_timer);
}

struct http_server *http_server_create(struct ev_loop *loop,
                                       const struct http_server_options *options,
                                       struct error *error)
{
    struct http_server *http = mem_zalloc(1, sizeof *http);
    if (!listener_open(&http->listener, options->role, options->address, error)) {
        listener_close(&http->listener);
        free(http);
        return NULL;
    }
    http->options = *options;
    http->loop = loop;
    http->now = clock_now();
    http->reader = request_reader_create();
    list_init(&http->queue);
    for (size_t state = 0; state < CONNECTION_STATE_COUNT; state++)
        list_init(&http->states[state]);
    make_metrics(http);
    start_watchers(http);
    return http;
}

void http_server_stop_accepting(struct http_server *http)
{
    /* Closing resets whoever is in the backlog, unless systemd keeps it for our successor. */
    while (http->listener.fd >= 0 && !http->listener.inherited && accept_one(http))
        continue;
    ev_io_stop(http->loop, &http->accept_watcher);
    listener_close(&http->listener);
}

void http_server_destroy(struct http_server *http)
{
    if (!http)
        return;
    http_server_stop_accepting(http);
    REQUIRE(list_empty(&http->states[CONNECTION_DELEGATED]));
    for (unsigned state = 0; state < CONNECTION_DELEGATED; state++) {
        while (!list_empty(&http->states[state]))
            connection_close(CONTAINER_OF(http->states[state].next, struct connection, state_link));
    }
    free_closed(http);
    ev_check_stop(http->loop, &http->each_pass);
    ev_idle_stop(http->loop, &http->more_work);
    ev_timer_stop(http->loop, &http->timeout_timer);
    request_reader_destroy(http->reader);
    buf_fini(&http->head);
    buf_fini(&http->body);
    free(http);
}

bool http_server_busy(const struct http_server *http)
{
    return !list_empty(&http->queue) || !list_empty(&http->states[CONNECTION_READING]) ||
           !list_empty(&http->states[CONNECTION_WRITING]) ||
           !list_empty(&http->states[CONNECTION_DELEGATED]);
}

int64_t http_server_behind_us(const struct http_server *http)
{
    return http->now.steady_us - http->caught_up_us;
}
