/* The serving thread's loop. Each loop pass takes the feed if a tick is due, lets the hub work
 * for a few milliseconds, and then gives way to accepts, requests and the admin listener. */
#include "state.h"

#include <signal.h>

#include "tickfan/base/log.h"
#include "tickfan/server/admin.h"

enum {
    HUB_SLICE_US = 3000,
    YIELD_AFTER_MS = 140, /* any sooner, and a crowd that returns would take longer to get in */
    STAGE_GRACE_US = 1000 * 1000,
};

static void report_tick(struct server *server)
{
    if (server->tick_work_us >= 0)
        metric_observe(server->tick_duration, server->tick_work_us);
    server->tick_work_us = -1;
}

static void advance_if_due(struct server *server, struct moment now)
{
    const struct server_hooks *hooks = &server->setup.hooks;
    if (now.steady_us < hub_next_tick_us(server->hub) || hub_applying(server->hub))
        return;
    report_tick(server);
    server->tick_work_us = 0;
    admission_tick(server->admission, now);
    hub_advance(server->hub, hooks->take_batch(hooks->context, hub_next_tick_us(server->hub), now),
                now);
}

/* Returns whether more is due. */
static bool work_for_a_slice(struct server *server)
{
    struct moment now = clock_now();
    int64_t start_us = now.steady_us;
    bool more = true;
    advance_if_due(server, now);
    while (more && now.steady_us - start_us < HUB_SLICE_US) {
        more = hub_work(server->hub, now);
        now = clock_now();
    }
    if (server->tick_work_us >= 0)
        server->tick_work_us += now.steady_us - start_us;
    if (!more)
        report_tick(server);
    return more;
}

static void begin_closing(struct server *server)
{
    server->stage = STAGE_CLOSING;
    server->stage_ends_us = clock_steady_us() + STAGE_GRACE_US;
    http_server_stop_accepting(server->http);
}

static void step_shutdown(struct server *server)
{
    bool late = clock_steady_us() >= server->stage_ends_us;
    if (server->stage == STAGE_DRAINING && (late || hub_open_client_count(server->hub) == 0))
        begin_closing(server);
    else if (server->stage == STAGE_CLOSING && (late || !http_server_busy(server->http)))
        ev_break(server->loop, EVBREAK_ALL);
}

static void on_pass(struct ev_loop *loop, ev_check *watcher, int events)
{
    (void)events;
    struct server *server = CONTAINER_OF(watcher, struct server, each_pass);
    if (work_for_a_slice(server))
        ev_idle_start(loop, &server->more_work);
    else
        ev_idle_stop(loop, &server->more_work);
    server->http->yields = hub_late_ms(server->hub) > YIELD_AFTER_MS;
    if (server->stage != STAGE_SERVING)
        step_shutdown(server);
    ev_now_update(loop);
    ev_timer_stop(loop, &server->tick_timer);
    int64_t wait_us = hub_next_tick_us(server->hub) - clock_steady_us();
    ev_timer_set(&server->tick_timer, (double)MAX(wait_us, 0) / 1e6, 0);
    ev_timer_start(loop, &server->tick_timer);
}

/* These two only make the loop pass again. */
static void on_tick_timer(struct ev_loop *loop, ev_timer *watcher, int events)
{
    (void)loop, (void)watcher, (void)events;
}

static void on_idle(struct ev_loop *loop, ev_idle *watcher, int events)
{
    (void)loop, (void)watcher, (void)events;
}

/* The listener stays open meanwhile: a refusal would reach browsers as the proxy's 502, which
 * stops an EventSource for good, whereas a `bye` makes it try again. */
static void begin_draining(struct server *server, int64_t within_ms)
{
    log_info("draining: letting %zu streams go", hub_open_client_count(server->hub));
    admin_announce_stop();
    server->stage = STAGE_DRAINING;
    server->stage_ends_us = clock_steady_us() + within_ms * 1000 + STAGE_GRACE_US;
    server->http->closing = true;
    hub_drain(server->hub, within_ms);
}

static void on_signal(struct ev_loop *loop, ev_signal *watcher, int events)
{
    (void)events;
    struct server *server = watcher->data;
    const struct server_hooks *hooks = &server->setup.hooks;
    if (watcher->signum == SIGHUP)
        metric_add(server->reloads[hooks->reload(hooks->context)], 1);
    else if (server->stage != STAGE_SERVING) /* asked twice */
        ev_break(loop, EVBREAK_ALL);
    else /* whoever pressed Ctrl-C is waiting */
        begin_draining(server, watcher->signum == SIGINT ? 0 : server->setup.options->drain_ms);
}

void loop_start(struct server *server)
{
    static const int signals[COUNT_OF(server->signals)] = {SIGTERM, SIGINT, SIGHUP};
    server->tick_work_us = -1;
    ev_idle_init(&server->more_work, on_idle);
    ev_timer_init(&server->tick_timer, on_tick_timer, 0, 0);
    ev_timer_start(server->loop, &server->tick_timer);
    ev_check_init(&server->each_pass, on_pass);
    ev_set_priority(&server->each_pass, EV_MAXPRI);
    ev_check_start(server->loop, &server->each_pass);
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        ev_signal_init(&server->signals[i], on_signal, signals[i]);
        server->signals[i].data = server;
        ev_signal_start(server->loop, &server->signals[i]);
    }
}

void loop_stop(struct server *server)
{
    ev_idle_stop(server->loop, &server->more_work);
    ev_timer_stop(server->loop, &server->tick_timer);
    ev_check_stop(server->loop, &server->each_pass);
    for (size_t i = 0; i < COUNT_OF(server->signals); i++)
        ev_signal_stop(server->loop, &server->signals[i]);
}

const char *loop_why_unready(void *context)
{
    const struct server *server = context;
    if (server->stage != STAGE_SERVING)
        return "draining";
    return hub_ready(server->hub) ? NULL : "a required source has not caught up yet; see /status";
}
