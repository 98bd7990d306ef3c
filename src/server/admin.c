#include "tickfan/server/admin.h"

#include <stdlib.h>
#include <systemd/sd-daemon.h>

#include "process.h"
#include "transport/transaction.h"

enum {
    ADMIN_CONNECTIONS_MAX = 32,
    WATCHDOG_PINGS_PER_TIMEOUT = 3,
};

struct admin {
    struct http_server *http;
    struct admin_hooks hooks;
    struct metrics *metrics;
    struct process_metrics process;
    struct metric *ready;
    int64_t started_ms;
    ev_timer watchdog;
};

static const char *why_unready(const struct admin *admin)
{
    return admin->hooks.unready(admin->hooks.context);
}

static void answer_metrics(struct admin *admin, struct http_transaction *transaction)
{
    process_metrics_update(&admin->process);
    metric_set(admin->ready, why_unready(admin) ? 0 : 1);
    metrics_render(admin->metrics, transaction->body);
    transaction_reply(transaction, RESPONSE_200, "text/plain; version=0.0.4; charset=utf-8");
}

static void answer_health(struct admin *admin, struct http_transaction *transaction)
{
    (void)admin;
    buf_add_text(transaction->body, "ok\n");
    transaction_reply(transaction, RESPONSE_200, CONTENT_TEXT);
}

static void answer_readiness(struct admin *admin, struct http_transaction *transaction)
{
    const char *cause = why_unready(admin);
    buf_printf(transaction->body, "%s\n", cause ? cause : "ready");
    transaction_reply(transaction, cause ? RESPONSE_503 : RESPONSE_200, CONTENT_TEXT);
}

static void answer_status(struct admin *admin, struct http_transaction *transaction)
{
    json_t *status = json_pack("{s:s, s:I, s:b}", "version", TICKFAN_VERSION, "uptime_ms",
                               (json_int_t)(clock_steady_ms() - admin->started_ms), "ready",
                               !why_unready(admin));
    admin->hooks.add_status(admin->hooks.context, status);
    json_add_document(transaction->body, status);
    buf_add_char(transaction->body, '\n');
    json_decref(status);
    transaction_reply(transaction, RESPONSE_200, CONTENT_JSON);
}

static void answer(struct http_transaction *transaction)
{
    static const struct {
        const char *path;
        void (*answer)(struct admin *admin, struct http_transaction *transaction);
    } routes[] = {
        {"/metrics", answer_metrics},
        {"/healthz", answer_health},
        {"/readyz", answer_readiness},
        {"/status", answer_status},
    };
    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        if (!slice_is(transaction_path(transaction), routes[i].path))
            continue;
        struct admin *admin = transaction->http->options.context;
        bool fails_check = routes[i].answer == answer_readiness &&
                           transaction_is_health_check(transaction) && why_unready(admin);
        if (fails_check || transaction_allows(transaction, METHOD_GET))
            routes[i].answer(admin, transaction);
        return;
    }
    transaction_refuse(transaction, 404, "not_found",
                       "this is the admin address; it has /metrics, /healthz, /readyz and /status");
}

static void on_watchdog(struct ev_loop *loop, ev_timer *watcher, int events)
{
    (void)loop, (void)watcher, (void)events;
    sd_notify(0, "WATCHDOG=1");
}

/* The pings come from the loop itself, so that they stop if it hangs. */
static void start_watchdog(struct admin *admin)
{
    uint64_t timeout_us = 0;
    if (sd_watchdog_enabled(0, &timeout_us) <= 0)
        return;
    ev_timer_init(&admin->watchdog, on_watchdog, 0,
                  (double)timeout_us / 1e6 / WATCHDOG_PINGS_PER_TIMEOUT);
    ev_timer_start(admin->http->loop, &admin->watchdog);
}

struct admin *admin_create(struct ev_loop *loop, const char *address, struct metrics *metrics,
                           struct admin_hooks hooks, struct error *error)
{
    struct admin *admin = mem_zalloc(1, sizeof *admin);
    const struct http_server_options options = {
        .role = LISTENER_ADMIN,
        .address = address,
        .capacity = ADMIN_CONNECTIONS_MAX,
        .connection_size = sizeof(struct connection),
        .handlers = {.answer = answer},
        .context = admin,
        .metrics = metrics,
    };
    admin->http = http_server_create(loop, &options, error);
    if (!admin->http) {
        free(admin);
        return NULL;
    }
    admin->hooks = hooks;
    admin->metrics = metrics;
    admin->ready = metrics_cell(metrics, METRIC_READY, NULL, NULL);
    admin->started_ms = clock_steady_ms();
    process_raise_descriptor_limit();
    process_metrics_init(&admin->process, metrics);
    start_watchdog(admin);
    sd_notify(0, "READY=1");
    return admin;
}

void admin_destroy(struct admin *admin)
{
    if (!admin)
        return;
    ev_timer_stop(admin->http->loop, &admin->watchdog);
    http_server_destroy(admin->http);
    free(admin);
}

const char *admin_address(const struct admin *admin)
{
    return admin->http->listener.address;
}

void admin_announce_stop(void)
{
    sd_notify(0, "STOPPING=1");
}
