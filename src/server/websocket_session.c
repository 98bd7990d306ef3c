#include "websocket_session.h"

#include <jansson.h>
#include <stdlib.h>

#include "audit/audit.h"
#include "tickfan/http/websocket.h"

/* Each frame uses up some time, and a client may be this far ahead of the clock: 20 messages or
 * 200 other frames a second, and five seconds' worth at once. */
enum {
    MESSAGE_COST_US = 50 * 1000,
    FRAME_COST_US = 5 * 1000,
    BURST_US = 5 * 1000 * 1000,
    /* No real view shrinks this much. Counted as one message each, a single read of them would
     * hold the loop while 25 MB are parsed. */
    USUAL_INFLATION_MAX = 32,
    INFLATED_BYTES_PER_MESSAGE = 8 * 1024,
};

/* What the current view was made from. */
struct view_inputs {
    struct slice view;  /* a query at first, and JSON once the client has replaced it */
    struct slice token; /* abridged, unless it is new */
    struct slice subject;
    struct slice address;
    uint32_t streams;
    bool view_is_json;
    bool token_is_new;
};

struct websocket_session {
    struct websocket_reader reader;
    struct view_inputs inputs; /* in `storage` */
    char *storage;
    size_t counted; /* of the reader's fragments, in the HTTP server's held_bytes */
    int64_t rate_used_until_us;
    int stream;
    bool closing;
};

static void keep_inputs(struct websocket_session *session, struct view_inputs inputs)
{
    struct slice *parts[] = {&inputs.view, &inputs.token, &inputs.subject, &inputs.address};
    char *storage =
        mem_alloc(inputs.view.len + inputs.token.len + inputs.subject.len + inputs.address.len + 1);
    char *end = storage;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (parts[i]->len > 0)
            memcpy(end, parts[i]->ptr, parts[i]->len);
        parts[i]->ptr = end;
        end += parts[i]->len;
    }
    free(session->storage);
    session->storage = storage;
    session->inputs = inputs;
}

struct websocket_session *
websocket_session_create(int stream, struct slice query, struct slice token,
                         const struct admission_request *admission_request, bool inflates)
{
    struct websocket_session *session = mem_zalloc(1, sizeof *session);
    session->reader.inflates = inflates;
    session->stream = stream;
    keep_inputs(session,
                (struct view_inputs){query, token, admission_request->subject,
                                     admission_request->address, admission_request->streams});
    return session;
}

void websocket_session_destroy(struct websocket_session *session, struct http_server *http)
{
    if (!session)
        return;
    http->held_bytes -= session->counted;
    websocket_reader_fini(&session->reader);
    free(session->storage);
    free(session);
}

static struct slice view_text(struct arena *arena, const json_t *view)
{
    size_t length = json_dumpb(view, NULL, 0, JSON_COMPACT);
    char *text = arena_alloc(arena, length + 1);
    return (struct slice){text, json_dumpb(view, text, length, JSON_COMPACT)};
}

/* Replaces the inputs that the message names, with copies in `arena`. */
static bool read_message(struct slice text, struct arena *arena, struct view_inputs *inputs,
                         struct refusal *refusal)
{
    json_t *message = json_loadb(text.ptr ? text.ptr : "", text.len, JSON_REJECT_DUPLICATES, NULL);
    const json_t *view = json_object_get(message, "view");
    const json_t *token = json_object_get(message, "token");
    bool valid = (view || token) && (!view || json_is_object(view)) &&
                 (!token || json_string_length(token) > 0);
    if (valid && view) {
        inputs->view = view_text(arena, view);
        inputs->view_is_json = true;
    }
    inputs->token_is_new = valid && token;
    if (inputs->token_is_new)
        inputs->token = arena_copy(arena, slice_of(json_string_value(token)));
    json_decref(message);
    return valid || refusal_set(refusal, 400, "bad_message",
                                "send JSON: {\"view\":{...}}, {\"token\":\"...\"} or both in one");
}

/* The streams that it reads already stay open, whatever a reload has made of their rollout. */
static bool may_change_to(const struct server *server, const struct view_inputs *inputs,
                          const struct view *view, struct refusal *refusal)
{
    struct admission_request admission_request = {TRANSPORT_WEBSOCKET,
                                                  hub_view_streams(view) & ~inputs->streams,
                                                  inputs->subject, inputs->address};
    if (hub_view_warming(server->hub, view))
        return refusal_set(refusal, 503, "warming_up",
                           "a stream is still catching up; try again shortly");
    return admission_in_rollout(server->admission, &admission_request) ||
           refusal_set(refusal, 503, "use_polling",
                       "this view adds a stream whose rollout leaves this user out; poll it");
}

static const struct view *make_view(struct server *server, int stream, struct view_inputs *inputs,
                                    struct refusal *refusal)
{
    struct params params = {.arena = &server->arena};
    if (server_knows_addresses(server))
        params.address = inputs->address;
    struct credentials credentials;
    (inputs->token_is_new ? credentials_check : credentials_check_abridged)(&credentials, server,
                                                                            inputs->token);
    if (!credentials_valid(&credentials, refusal))
        return NULL;
    if (inputs->token_is_new)
        inputs->token = credentials_abridge(&credentials, server);
    if (!slice_equal(credentials.identity.subject, inputs->subject)) {
        refusal_set(refusal, 403, "other_subject",
                    "the token is for another subject; open a new connection with it");
        return NULL;
    }
    if (!(inputs->view_is_json ? params_add_body : params_add_query)(&params, inputs->view,
                                                                     refusal))
        return NULL;
    const struct view *view = hub_parse_view(server->hub, stream, TRANSPORT_WEBSOCKET, &params,
                                             credentials_identity(&credentials), refusal);
    return view && may_change_to(server, inputs, view, refusal) ? view : NULL;
}

static bool has_room_for(struct client_connection *client, const struct view *view,
                         struct refusal *refusal)
{
    return hub_has_room_for(server_of(&client->connection)->hub, view, client->hub_client) ||
           refusal_set(refusal, 503, "too_many_queries",
                       "the server or this user has its limit of queries; try again shortly");
}

static void audit_change(struct client_connection *client, const struct view_inputs *inputs,
                         const struct view *view)
{
    struct in6_addr address = {0}; /* of an IPv6 client only the network is kept */
    memcpy(&address, inputs->address.ptr, inputs->address.len);
    audit_view(client, view, inputs->subject, inputs->address.len ? &address : NULL);
}

/* A message that is refused leaves the stream as it was. */
static void take_message(struct client_connection *client, struct slice text)
{
    struct server *server = server_of(&client->connection);
    struct websocket_session *session = client->session;
    struct view_inputs inputs = session->inputs;
    struct refusal refusal;
    const struct view *view = read_message(text, &server->arena, &inputs, &refusal)
                                  ? make_view(server, session->stream, &inputs, &refusal)
                                  : NULL;
    if (view && has_room_for(client, view, &refusal)) {
        inputs.streams = hub_view_streams(view);
        if (inputs.token.len)
            audit_change(client, &inputs, view);
        keep_inputs(session, inputs);
        hub_change_view(server->hub, client->hub_client, view, server->http->now);
    } else {
        hub_send_error(server->hub, client->hub_client, &refusal, server->http->now);
    }
    arena_reset(&server->arena);
}

static void end(struct client_connection *client, uint16_t code, enum close_reason reason)
{
    struct server *server = server_of(&client->connection);
    client->session->closing = true;
    hub_close_websocket(server->hub, client->hub_client, code, reason, server->http->now);
}

static int64_t cost_us(const struct websocket_event *event)
{
    if (event->type != WEBSOCKET_GOT_MESSAGE)
        return FRAME_COST_US;
    if (event->payload.len <= event->sent_bytes * USUAL_INFLATION_MAX)
        return MESSAGE_COST_US;
    return MESSAGE_COST_US * (int64_t)(1 + event->payload.len / INFLATED_BYTES_PER_MESSAGE);
}

static bool within_rate(struct websocket_session *session, const struct websocket_event *event,
                        int64_t now_us)
{
    session->rate_used_until_us = MAX(session->rate_used_until_us, now_us) + cost_us(event);
    return session->rate_used_until_us - now_us <= BURST_US;
}

static void take_event(struct client_connection *client, const struct websocket_event *event)
{
    struct server *server = server_of(&client->connection);
    if (event->type == WEBSOCKET_GOT_FAULT)
        end(client, event->code, CLOSE_PROTOCOL);
    else if (event->type == WEBSOCKET_GOT_CLOSE)
        end(client, event->code, CLOSE_LEFT);
    else if (!within_rate(client->session, event, server->http->now.steady_us))
        end(client, WEBSOCKET_POLICY_VIOLATION, CLOSE_PROTOCOL);
    else if (event->type == WEBSOCKET_GOT_MESSAGE)
        take_message(client, event->payload);
    else if (event->type == WEBSOCKET_GOT_PING)
        hub_ping_received(server->hub, client->hub_client, event->payload, server->http->now);
    else if (event->type == WEBSOCKET_GOT_PONG)
        hub_pong_received(client->hub_client);
}

/* Any call into the hub may end the stream and free the session. */
static bool is_open(const struct client_connection *client)
{
    return client->session && !client->session->closing;
}

static void hold_unfinished(struct client_connection *client, size_t unused)
{
    struct http_server *http = http_server_of(&client->connection);
    struct websocket_session *session = client->session;
    if (!session->reader.in_message)
        websocket_reader_fini(&session->reader);
    http->held_bytes += session->reader.fragments.len - session->counted;
    session->counted = session->reader.fragments.len;
    if (!connection_may_hold(&client->connection, session->counted + unused))
        end(client, WEBSOCKET_TRY_LATER, CLOSE_PROTOCOL);
}

size_t websocket_session_receive(struct client_connection *client, char *bytes, size_t length)
{
    size_t used = 0;
    while (is_open(client)) {
        struct websocket_event event =
            websocket_read(&client->session->reader, bytes + used, length - used);
        if (event.type == WEBSOCKET_GOT_NOTHING) {
            hold_unfinished(client, length - used);
            break;
        }
        used += event.length;
        take_event(client, &event);
    }
    return is_open(client) ? used : length;
}
