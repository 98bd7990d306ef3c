/* What the parts of the public side share. */
#pragma once

#include "tickfan/admission/admission.h"
#include "tickfan/server/server.h"
#include "transport/address.h"
#include "transport/transaction.h"

enum server_stage {
    STAGE_SERVING,
    STAGE_DRAINING, /* streams are being ended, and new ones are told to come back */
    STAGE_CLOSING,  /* nothing is accepted; requests under way may finish */
};

struct server {
    struct server_setup setup;
    struct ev_loop *loop;
    struct hub *hub;
    struct admission *admission;
    struct http_server *http;
    struct admin *admin;
    struct audit_output *audit_output; /* NULL until the first line */
    struct proxies proxies;
    size_t max_clients;
    struct arena arena; /* for one request or message */

    enum server_stage stage;
    int64_t stage_ends_us;
    int64_t tick_work_us; /* spent on the current tick; -1 once that has been reported */
    ev_timer tick_timer;
    ev_check each_pass;
    ev_idle more_work;
    ev_signal signals[3];

    struct metric *tick_duration;
    struct metric *polls;
    struct metric *token_checks[TOKEN_NO_KEY_YET + 1];
    struct metric *reloads[2]; /* failed, applied */
};

/* A connection to the public listener. This is all that an open SSE stream costs outside the hub.
 */
struct client_connection {
    struct connection connection;
    struct client *hub_client;
    struct websocket_session *session; /* of a WebSocket */
    struct audited_stream *audited;    /* NULL unless its `open` was written */
    struct admission_slot slot;
};

_Static_assert(sizeof(struct client_connection) <= 144, "an open stream must stay small");

static inline struct client_connection *client_connection_of(struct connection *connection)
{
    return CONTAINER_OF(connection, struct client_connection, connection);
}

static inline struct server *server_of(const struct connection *connection)
{
    return http_server_of(connection)->options.context;
}

/* loop.c */
void loop_start(struct server *server);
void loop_stop(struct server *server);
/* NULL if the server, which is `context`, is ready. */
const char *loop_why_unready(void *context);

/* routes.c */
void routes_answer(struct http_transaction *transaction);

/* pages.c: false if the path is none of theirs. */
bool pages_answer(struct http_transaction *transaction);

/* views.c: `stream` is an index, or -1 on the routes that take `streams=`. */
void views_answer(struct http_transaction *transaction, int stream, enum transport transport);
void views_answer_ack(struct http_transaction *transaction, int stream);

/* client_connection.c: the two ends of a connection that is delegated to the hub. */
struct http_server_handlers client_connection_handlers(void (*answer)(struct http_transaction *));
struct hub_io client_connection_hub_io(struct server *server);
/* Ends the stream that holds this place, if one does: its client has moved to a new connection. */
void client_connection_end_holder(struct server *server, struct slice place);

/* Without `trusted_proxies`, a peer's address may be that of a proxy which every client shares. */
static inline bool server_knows_addresses(const struct server *server)
{
    return server->setup.options->trusted_proxies.count > 0;
}
