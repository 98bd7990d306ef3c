#include "state.h"

#include <inttypes.h>
#include <stdlib.h>

#include "audit/audit_output.h"
#include "process.h"
#include "tickfan/base/log.h"
#include "tickfan/base/random.h"
#include "tickfan/server/admin.h"

enum {
    RESERVED_DESCRIPTORS = 256, /* for brokers, fetches and the admin listener */
    SPARE_CONNECTIONS = 1024,   /* for polls, and to tell newcomers to wait */
    TCP_TIMEOUT_EXTRA_MS = 10000,
};

static void add_status(void *context, json_t *status)
{
    const struct server *server = context;
    json_object_set_new(status, "draining", json_boolean(server->stage != STAGE_SERVING));
    json_object_set_new(status, "overloaded", json_boolean(hub_overloaded(server->hub)));
    json_object_set_new(status, "connections", json_integer((json_int_t)server->http->count));
    json_object_set_new(status, "max_clients", json_integer((json_int_t)server->max_clients));
    hub_add_status(server->hub, status, clock_now());
}

static size_t resolve_max_clients(size_t capacity, int64_t configured)
{
    size_t allowed = capacity - MIN(capacity / 8, SPARE_CONNECTIONS);
    if ((size_t)configured > allowed)
        log_warn("max_clients is %" PRId64 ", but the descriptor limit allows %zu; raise it with "
                 "LimitNOFILE= or ulimit -n",
                 configured, allowed);
    return configured > 0 ? MIN((size_t)configured, allowed) : allowed;
}

/* Takes in the options that only this folder reads, and returns those of admission. */
static struct admission_options apply(struct server *server, const struct server_options *options,
                                      const struct stream_options *streams)
{
    server->setup.options = options;
    server->http->origins = options->origins;
    server->max_clients = resolve_max_clients(server->http->options.capacity, options->max_clients);
    proxies_fini(&server->proxies);
    proxies_init(&server->proxies, options->trusted_proxies);
    /* Longer than the hub waits, so that a stall is counted as one. */
    listener_set_send_timeout(&server->http->listener,
                              options->pacing.stall_timeout_ms + TCP_TIMEOUT_EXTRA_MS);
    return (struct admission_options){
        .max_clients = (int64_t)server->max_clients,
        .max_per_user = options->max_per_user,
        .max_per_address = options->max_per_address,
        .ticket_secret = options->ticket_secret,
        .streams = streams,
        .stream_count = server->setup.stream_count,
    };
}

void server_reconfigure(struct server *server, const struct server_options *options,
                        const struct stream_options *streams, struct rule_changes rule_changes)
{
    struct admission_options admission = apply(server, options, streams);
    admission_configure(server->admission, &admission);
    hub_set_pacing(server->hub, &options->pacing);
    hub_rules_changed(server->hub, rule_changes);
}

static bool open_http_server(struct server *server, struct error *error)
{
    size_t descriptors = process_raise_descriptor_limit();
    const struct http_server_options options = {
        .role = LISTENER_PUBLIC,
        .address = server->setup.options->listen,
        .capacity = descriptors - MIN(descriptors / 2, RESERVED_DESCRIPTORS),
        .connection_size = sizeof(struct client_connection),
        .handlers = client_connection_handlers(routes_answer),
        .context = server,
        .metrics = server->setup.metrics,
    };
    server->http = http_server_create(server->loop, &options, error);
    return server->http != NULL;
}

static void make_core(struct server *server)
{
    const struct server_setup *setup = &server->setup;
    const struct hub_options hub = {
        .streams = setup->streams,
        .stream_count = setup->stream_count,
        .sources = setup->sources,
        .source_count = setup->source_count,
        .tick_ms = setup->options->tick_ms,
        .pacing = setup->options->pacing,
        .seed = random_seed(),
        .io = client_connection_hub_io(server),
        .metrics = setup->metrics,
        .token_rules = setup->token_rules,
    };
    struct admission_options admission = apply(server, setup->options, setup->streams);
    server->hub = hub_create(&hub, clock_now());
    server->admission = admission_create(&admission, random_seed(), setup->metrics);
}

static void make_metrics(struct server *server)
{
    static const char *const token_checks[] = {
        [TOKEN_OK] = "ok",
        [TOKEN_EXPIRED] = "expired",
        [TOKEN_BAD] = "bad",
        [TOKEN_NO_KEY_YET] = "no_key_yet",
    };
    struct metrics *metrics = server->setup.metrics;
    server->tick_duration = metrics_cell(metrics, METRIC_TICK_DURATION, NULL, NULL);
    server->polls = metrics_cell(metrics, METRIC_POLLS, NULL, NULL);
    server->reloads[false] = metrics_cell(metrics, METRIC_RELOADS, "failed", NULL);
    server->reloads[true] = metrics_cell(metrics, METRIC_RELOADS, "applied", NULL);
    for (size_t i = 0; i < COUNT_OF(token_checks); i++)
        server->token_checks[i] = metrics_cell(metrics, METRIC_TOKEN_CHECKS, token_checks[i], NULL);
}

static bool start(struct server *server, struct error *error)
{
    if (!open_http_server(server, error))
        return false;
    make_core(server);
    make_metrics(server);
    loop_start(server);
    server->admin = admin_create(server->loop, server->setup.options->admin, server->setup.metrics,
                                 (struct admin_hooks){loop_why_unready, add_status, server}, error);
    return server->admin != NULL;
}

struct server *server_create(const struct server_setup *setup, struct error *error)
{
    struct server *server = mem_zalloc(1, sizeof *server);
    server->setup = *setup;
    server->loop = ev_loop_new(EVFLAG_NOENV);
    REQUIRE(server->loop);
    if (!start(server, error)) {
        server_destroy(server);
        return NULL;
    }
    log_info("listening on %s, admin on %s", server_address(server), server_admin_address(server));
    return server;
}

void server_destroy(struct server *server)
{
    if (!server)
        return;
    admin_destroy(server->admin);
    if (server->hub) {
        loop_stop(server);
        hub_destroy(server->hub);
        admission_destroy(server->admission);
    }
    audit_output_destroy(server->audit_output);
    http_server_destroy(server->http);
    ev_loop_destroy(server->loop);
    proxies_fini(&server->proxies);
    arena_fini(&server->arena);
    free(server);
}

void server_run(struct server *server)
{
    ev_run(server->loop, 0);
}

const char *server_address(const struct server *server)
{
    return server->http->listener.address;
}

const char *server_admin_address(const struct server *server)
{
    return admin_address(server->admin);
}
