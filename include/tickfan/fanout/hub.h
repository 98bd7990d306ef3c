/* The serving core: tables and logs in, the body of each client's response out. It touches no
 * socket or clock.
 *
 * Each tick its owner calls hub_advance with the newest batch, then hub_work until that returns
 * false, giving way to other work in between. A request goes through hub_parse_view and hub_open.
 * From then on the hub writes all that the connection sends, until it calls `finished` or the
 * owner calls hub_close. */
#pragma once

#include "tickfan/auth/identity.h"
#include "tickfan/base/clock.h"
#include "tickfan/base/json.h"
#include "tickfan/base/metric.h"
#include "tickfan/fanout/params.h"
#include "tickfan/http/encoder.h"
#include "tickfan/store/batch.h"

enum transport {
    TRANSPORT_SSE,
    TRANSPORT_WEBSOCKET,
    TRANSPORT_POLL,
    TRANSPORT_SNAPSHOT,
};

/* X(ID, label of tickfan_disconnects_total, and `reason` where a `bye` is sent) */
#define CLOSE_REASONS(X)                                                                           \
    X(LEFT, "left")               /* the peer closed, or its socket failed */                      \
    X(STALLED, "stalled")         /* see stall_timeout and max_queued */                           \
    X(NO_PONG, "no_pong")         /* missed two WebSocket pings */                                 \
    X(PROTOCOL, "protocol_error") /* broke a WebSocket rule or limit */                            \
    X(DRAINING, "draining")                                                                        \
    X(WARMING_UP, "warming_up")                                                                    \
    X(TOKEN_EXPIRED, "token_expired")                                                              \
    X(TOO_MANY_QUERIES, "too_many_queries")                                                        \
    X(REVOKED, "revoked")                                                                          \
    X(RULES_CHANGED, "rules_changed")                                                              \
    X(USE_POLLING, "use_polling")

enum close_reason {
#define X(id, label) CLOSE_##id,
    CLOSE_REASONS(X)
#undef X
    CLOSE_REASON_COUNT
};

const char *close_reason_name(enum close_reason reason);

struct hub;
struct view;
struct client;

/* How the hub reaches the outside. None of these may call back into the hub. */
struct hub_io {
    /* Returns how many bytes the socket took, or -1 if it is broken. After a short write the owner
     * calls hub_writable once the socket has room. */
    ptrdiff_t (*write)(void *connection, struct slice bytes);
    /* The client is freed. `all_sent`: the socket took the whole of its body; otherwise the
     * connection must be closed. May be called from within any hub_ function. */
    void (*finished)(void *connection, bool all_sent);
    /* Asks for an owner's records; repeated every few seconds until NOTICE_LOADED comes. */
    void (*load_owner)(void *context, unsigned stream, struct slice owner);
    void *context;
    /* An SSE or WebSocket client is about to be freed. May be NULL. */
    void (*ended)(void *connection, enum close_reason reason);
};

struct hub_source {
    const char *name;
    unsigned stream;
    bool required;
    bool unpositioned; /* Pub/Sub or the demo: another process cannot tell where a reader was */
};

/* What may change while the hub runs. */
struct hub_pacing {
    int64_t interval_ms;
    int64_t heartbeat_ms;
    int64_t stall_timeout_ms;
    int64_t ring;
    int64_t max_queries;
    int64_t max_queued; /* bytes; 0 is no limit */
};

/* The arrays and their strings must outlive the hub. */
struct hub_options {
    const struct stream_options *streams;
    size_t stream_count;
    const struct hub_source *sources;
    size_t source_count;
    int64_t tick_ms;
    struct hub_pacing pacing;
    uint64_t seed; /* random: it tells this process's cursors from any other's */
    struct hub_io io;
    struct metrics *metrics;
    const struct expr_rules *token_rules; /* `require` of [auth]; may be NULL */
};

struct rule_changes {
    uint32_t streams; /* a bit for each whose `access` or rules have changed */
    bool all_tokens;  /* a rule of [auth] has */
};

struct hub *hub_create(const struct hub_options *options, struct moment now);
/* Finishes the clients that remain. */
void hub_destroy(struct hub *hub);
void hub_set_pacing(struct hub *hub, const struct hub_pacing *pacing);
/* Call after changing rules in the options. The hub keeps no claims, so each client that a change
 * may concern gets `bye`, and is judged anew when it comes back with its cursor. */
void hub_rules_changed(struct hub *hub, struct rule_changes changes);
/* Whether the rights to some stream depend on this top-level claim. */
bool hub_reads_claim(const struct hub *hub, struct slice name);

/* Steady time at which the next tick begins. */
int64_t hub_next_tick_us(const struct hub *hub);
/* Begins a tick. The batch must stay untouched until hub_applying is false: a large one is applied
 * over several calls of hub_work. Call only once `now` has reached hub_next_tick_us, and not while
 * hub_applying. */
void hub_advance(struct hub *hub, const struct batch *batch, struct moment now);
bool hub_applying(const struct hub *hub);
/* Does a few hundred microseconds of what is due. Returns whether more is due. */
bool hub_work(struct hub *hub, struct moment now);

/* The stream's index, or -1. */
int hub_find_stream(const struct hub *hub, struct slice name);

/* Checks a request and its holder's right to it. `stream` is an index, or -1 on the routes that
 * take `streams=`. `identity` is NULL without a token. The view lives in the arena of `params`.
 * Returns NULL and a refusal (400, 401, 403, 404) if the request can never work, or 503 if it has
 * a token and the revocations are not known yet. Those come as records of the stream that
 * `holds_revocations`, in a batch like any other. */
MUST_USE const struct view *hub_parse_view(struct hub *hub, int stream, enum transport transport,
                                           const struct params *params,
                                           const struct identity *identity,
                                           struct refusal *refusal);
/* An object with a member for each stream: what was asked of it, and what the token grants. */
json_t *hub_describe_view(const struct hub *hub, const struct view *view);
/* Bit n: the view reads stream n. */
uint32_t hub_view_streams(const struct view *view);
/* Whether a stream of the view is replaying. The owner then answers in place of hub_open. */
bool hub_view_warming(const struct hub *hub, const struct view *view);
/* Whether its queries are within `max_queries` and its user's share. If not, the owner answers in
 * place of hub_open or hub_change_view. `client` is the one whose view it would replace, or NULL.
 */
bool hub_has_room_for(const struct hub *hub, const struct view *view, const struct client *client);

struct hub_opening {
    void *connection;
    struct slice cursor; /* Last-Event-ID, else `cursor`; may be empty, and may be anything */
    bool overloaded;     /* polls are told to come back late */
    /* Set to the client before anything is written, for the owner to clear in `finished`. */
    struct client **handle;
    struct body_encoding encoding; /* the hub leaves out what a short answer does not need */
    /* Called once, before hub_open returns, for the bytes that go before the body. They leave in
     * the same write and are never dropped. `body_bytes` is -1 if more of the body is to come.
     * May be NULL. */
    struct slice (*make_head)(void *context, ptrdiff_t body_bytes, struct body_encoding encoding);
    void *head_context;
};

/* Writes the first frames at once; a poll or snapshot has usually finished when this returns. */
void hub_open(struct hub *hub, const struct view *view, const struct hub_opening *opening,
              struct moment now);
/* Frees a client whose connection is gone, without calling `finished`. */
void hub_close(struct hub *hub, struct client *client, enum close_reason reason);
void hub_writable(struct hub *hub, struct client *client, struct moment now);

/* WebSocket. The owner reads the frames; the hub sends pings and keeps what is written in order.
 * A new token is a change of view too: parse the same parameters with the new identity. */
void hub_change_view(struct hub *hub, struct client *client, const struct view *view,
                     struct moment now);
void hub_send_error(struct hub *hub, struct client *client, const struct refusal *refusal,
                    struct moment now);
void hub_ping_received(struct hub *hub, struct client *client, struct slice payload,
                       struct moment now);
void hub_pong_received(struct client *client);
/* Sends a close frame with `code` after what is partly written, then finishes. */
void hub_close_websocket(struct hub *hub, struct client *client, uint16_t code,
                         enum close_reason reason, struct moment now);

/* The whole body of an answer that is one `bye` or `waiting` event in place of `hello`: with a
 * `retry:` line for SSE, as a text and a close frame for WebSocket, as a poll's answer (which
 * hands back `id` as its cursor) for a poll. `id` may be empty; `data` is a JSON object. */
void hub_add_farewell(struct buf *out, enum transport transport, const char *event, struct slice id,
                      struct slice data, int64_t retry_ms);
/* hub_add_farewell for a `bye`, with a jittered delay that suits the reason. */
void hub_add_bye(struct hub *hub, struct buf *out, enum transport transport,
                 enum close_reason reason, struct slice cursor);

/* POST /NAME/ack: `params` has `consumer`, `cursor` and perhaps `owner`. */
MUST_USE bool hub_ack(struct hub *hub, int stream, const struct params *params,
                      const struct identity *identity, struct refusal *refusal);

/* Says `bye` to every stream, spread over at most `within_ms`. */
void hub_drain(struct hub *hub, int64_t within_ms);
/* Clients on SSE and WebSocket. */
size_t hub_open_client_count(const struct hub *hub);
/* Whether every required source has caught up at least once. */
bool hub_ready(const struct hub *hub);
/* Whether the clients that are due have been waiting for more than an interval. */
bool hub_overloaded(const struct hub *hub);
/* By how much the latest flush came after its time. */
int64_t hub_late_ms(const struct hub *hub);
/* Adds the members from "tick" to "slowest" to the /status object. */
void hub_add_status(const struct hub *hub, json_t *status, struct moment now);
