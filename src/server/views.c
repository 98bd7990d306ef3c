/* The routes that read a view. A request is refused, deferred with one event, or handed
 * to the hub with its response head. */
#include "audit/audit.h"
#include "credentials.h"
#include "websocket_session.h"

enum {
    OVERLOADED_AFTER_US = 250 * 1000
};

struct view_request {
    struct http_transaction *transaction;
    struct server *server;
    int stream;
    enum transport transport;
    struct params params;
    struct credentials credentials;
    struct slice cursor;
    struct slice place;
    struct in6_addr address_bytes;
    struct slice address;
    struct admission_request admission_request;
    struct refusal refusal;
};

static bool is_stream(enum transport transport)
{
    return transport == TRANSPORT_SSE || transport == TRANSPORT_WEBSOCKET;
}

static void refuse(const struct view_request *request)
{
    const struct refusal *refusal = &request->refusal;
    transaction_refuse_stream(request->transaction, refusal->status, refusal->code,
                              refusal->message, refusal->stream);
}

/* Empty unless it is known. A poll needs it only for its share of the queries, or the audit. */
static struct slice find_address(const struct view_request *request, struct in6_addr *address)
{
    struct sockaddr_storage peer = {0};
    socklen_t length = sizeof peer;
    const struct http_transaction *transaction = request->transaction;
    if ((!is_stream(request->transport) && !server_knows_addresses(request->server) &&
         !request->server->setup.options->audit) ||
        getpeername(transaction->connection->watcher.fd, (struct sockaddr *)&peer, &length) != 0 ||
        !proxies_find_client(&request->server->proxies, &peer,
                             request_header(transaction->request, SLICE("x-forwarded-for")),
                             address))
        return SLICE("");
    /* One IPv6 subscriber has a whole /64 to choose from. */
    return (struct slice){(const char *)address, IN6_IS_ADDR_V4MAPPED(address) ? 16 : 8};
}

static bool read_request(struct view_request *request)
{
    const struct request *http_request = request->transaction->request;
    request->server = server_of(request->transaction->connection);
    request->params.arena = &request->server->arena;
    if (!params_add_query(&request->params, http_request->query, &request->refusal) ||
        !params_add_body(&request->params, http_request->body, &request->refusal))
        return false;
    request->address = find_address(request, &request->address_bytes);
    if (server_knows_addresses(request->server))
        request->params.address = request->address;
    request->cursor = request_header(http_request, SLICE("last-event-id"));
    /* A polyfill adds its latest cursor to a URL that may hold the first one. */
    if (request->cursor.len == 0)
        request->cursor = params_get(&request->params, "lastEventId");
    if (request->cursor.len == 0)
        request->cursor = params_get(&request->params, "cursor");
    request->place = params_get(&request->params, "place");
    if (request->place.len && request->place.len < PLACE_NAME_BYTES_MIN)
        return refusal_set(&request->refusal, 400, "bad_parameter",
                           "place is a random name of at least %d characters",
                           PLACE_NAME_BYTES_MIN);
    return credentials_read(&request->credentials, request->transaction, &request->params,
                            &request->refusal);
}

/* All but the blank line, and for a poll or snapshot the length. */
static void start_head(const struct view_request *request)
{
    struct http_transaction *transaction = request->transaction;
    if (is_stream(request->transport))
        transaction->connection->keep_alive = false;
    if (request->transport == TRANSPORT_WEBSOCKET) {
        websocket_handshake_start_head(transaction);
        return;
    }
    transaction_start_head(transaction, RESPONSE_200);
    if (request->transport == TRANSPORT_SSE)
        buf_add(transaction->head, SLICE("Content-Type: text/event-stream; charset=utf-8\r\n"
                                         "Cache-Control: no-cache, no-transform\r\n"
                                         "X-Accel-Buffering: no\r\n"));
    else
        transaction_add_type(transaction, CONTENT_JSON);
    if (request->transport == TRANSPORT_POLL)
        metric_add(request->server->polls, 1);
}

/* The body is in the transaction. */
static void send_closing_body(const struct view_request *request)
{
    start_head(request);
    if (request->transport == TRANSPORT_WEBSOCKET)
        transaction_send_unsized(request->transaction);
    else
        transaction_send(request->transaction);
}

static void send_bye(const struct view_request *request, enum close_reason reason)
{
    hub_add_bye(request->server->hub, request->transaction->body, request->transport, reason,
                request->cursor);
    send_closing_body(request);
}

static bool admit(struct view_request *request, const struct view *view)
{
    request->admission_request = (struct admission_request){
        .transport = request->transport,
        .streams = hub_view_streams(view),
        .subject = request->credentials.identity.subject,
        .address = is_stream(request->transport) ? request->address : SLICE(""),
        .cursor = request->cursor,
        .ticket = params_get(&request->params, "ticket"),
        .place = request->place,
    };
    if (is_stream(request->transport))
        client_connection_end_holder(request->server, request->place);
    bool admitted = admission_decide(
        request->server->admission, &request->admission_request, request->transaction->http->now,
        &client_connection_of(request->transaction->connection)->slot, request->transaction->body);
    request->cursor = request->admission_request.cursor;
    return admitted;
}

/* For a WebSocket it adds to the head what was agreed on. */
static struct body_encoding choose_encoding(const struct view_request *request)
{
    struct http_transaction *transaction = request->transaction;
    bool compresses = request->server->setup.options->compression;
    if (request->transport == TRANSPORT_WEBSOCKET)
        return compresses ? websocket_handshake_add_deflate(transaction)
                          : (struct body_encoding){0};
    if (compresses)
        buf_add(transaction->head, SLICE("Vary: Accept-Encoding\r\n"));
    compresses = compresses && request_accepts_gzip(transaction->request);
    return (struct body_encoding){compresses ? COMPRESSION_GZIP : COMPRESSION_NONE,
                                  transaction->request->takes_chunks};
}

/* Over HTTP/1.0, which nginx speaks by default, a body of unknown length ends with the connection.
 */
static struct slice end_head(void *context, ptrdiff_t body_bytes, struct body_encoding encoding)
{
    struct buf *head = context;
    if (encoding.compression == COMPRESSION_GZIP)
        buf_add(head, SLICE("Content-Encoding: gzip\r\n"));
    if (body_bytes >= 0)
        response_end_head(head, (size_t)body_bytes);
    else
        buf_add_text(head, encoding.chunked ? "Transfer-Encoding: chunked\r\n\r\n" : "\r\n");
    return buf_slice(head);
}

static void delegate_to_hub(const struct view_request *request, const struct view *view)
{
    struct http_transaction *transaction = request->transaction;
    struct connection *connection = transaction->connection;
    struct client_connection *client = client_connection_of(connection);
    start_head(request);
    struct body_encoding encoding = choose_encoding(request);
    connection->reads_input = is_stream(request->transport);
    if (connection->reads_input && connection->pipelined)
        list_append(&transaction->http->queue, &connection->queue_link);
    if (request->transport == TRANSPORT_WEBSOCKET)
        client->session =
            websocket_session_create(request->stream, transaction->request->query,
                                     credentials_abridge(&request->credentials, request->server),
                                     &request->admission_request, encoding.compression);
    if (credentials_identity(&request->credentials))
        audit_request(client, request->transport, view, request->credentials.identity.subject,
                      request->address.len ? &request->address_bytes : NULL);
    const struct hub_opening opening = {
        .connection = client,
        .cursor = request->cursor,
        .overloaded = hub_overloaded(request->server->hub) ||
                      http_server_behind_us(transaction->http) > OVERLOADED_AFTER_US,
        .handle = &client->hub_client,
        .encoding = encoding,
        .make_head = end_head,
        .head_context = transaction->head,
    };
    connection_enter(connection, CONNECTION_DELEGATED);
    hub_open(request->server->hub, view, &opening, transaction->http->now);
}

static void refuse_queries(const struct view_request *request)
{
    if (request->transport == TRANSPORT_SNAPSHOT)
        transaction_refuse(request->transaction, 503, "too_many_queries",
                           "the server or this user has its limit of queries; try again shortly");
    else
        send_bye(request, CLOSE_TOO_MANY_QUERIES);
}

static void serve(struct view_request *request, const struct view *view)
{
    bool warming = hub_view_warming(request->server->hub, view);
    if (warming && request->transport == TRANSPORT_SNAPSHOT) {
        transaction_refuse(request->transaction, 503, "warming_up",
                           "the stream is still catching up with its sources; try again shortly");
    } else if (request->transaction->request->method == METHOD_HEAD) {
        start_head(request);
        transaction_send_unsized(request->transaction);
    } else if (request->server->stage != STAGE_SERVING && is_stream(request->transport)) {
        send_bye(request, CLOSE_DRAINING);
    } else if (warming) {
        send_bye(request, CLOSE_WARMING_UP);
    } else if (!hub_has_room_for(request->server->hub, view, NULL)) {
        refuse_queries(request);
    } else if (admit(request, view)) {
        delegate_to_hub(request, view);
    } else {
        send_closing_body(request);
    }
}

void views_answer(struct http_transaction *transaction, int stream, enum transport transport)
{
    struct view_request request = {
        .transaction = transaction, .stream = stream, .transport = transport};
    if ((transport == TRANSPORT_WEBSOCKET &&
         !websocket_handshake_check(transaction, &request.refusal)) ||
        !read_request(&request) ||
        (transport == TRANSPORT_SNAPSHOT &&
         !credentials_valid(&request.credentials, &request.refusal))) {
        refuse(&request);
        return;
    }
    enum token_status status = request.credentials.status;
    if (status != TOKEN_OK) {
        send_bye(&request, status == TOKEN_EXPIRED ? CLOSE_TOKEN_EXPIRED : CLOSE_WARMING_UP);
        return;
    }
    const struct view *view =
        hub_parse_view(request.server->hub, stream, transport, &request.params,
                       credentials_identity(&request.credentials), &request.refusal);
    if (view)
        serve(&request, view);
    else if (request.refusal.status == 503 && transport != TRANSPORT_SNAPSHOT)
        send_bye(&request, CLOSE_WARMING_UP);
    else
        refuse(&request);
}

void views_answer_ack(struct http_transaction *transaction, int stream)
{
    struct view_request request = {.transaction = transaction};
    if (!read_request(&request) || !credentials_valid(&request.credentials, &request.refusal) ||
        !hub_ack(request.server->hub, stream, &request.params,
                 credentials_identity(&request.credentials), &request.refusal)) {
        refuse(&request);
        return;
    }
    transaction_start_head(transaction, RESPONSE_204);
    transaction_send_unsized(transaction);
}
