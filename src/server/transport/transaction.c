#include "transaction.h"

#include <stdarg.h>
#include <stdio.h>

/* Anyone on the network can forge a plain-HTTP page, so it is none of ours if we are behind TLS.
 * The header can only narrow what is allowed, and is believed from any peer. */
static struct slice own_host(const struct request *request, struct slice origin)
{
    bool behind_tls = slice_is_nocase(request_header(request, SLICE("x-forwarded-proto")), "https");
    if (behind_tls && !slice_starts_with(origin, SLICE("https:")))
        return SLICE("");
    return request_header(request, SLICE("host"));
}

struct http_transaction transaction_begin(struct connection *connection,
                                          const struct request *request)
{
    struct http_server *http = http_server_of(connection);
    struct http_transaction transaction = {
        .connection = connection,
        .http = http,
        .request = request,
        .origin = request_header(request, SLICE("origin")),
        .head = &http->head,
        .body = &http->body,
    };
    http->body.len = 0;
    if (transaction.origin.len == 0)
        return transaction;
    transaction.origin_kind =
        origin_classify(http->origins, transaction.origin, own_host(request, transaction.origin));
    /* A proxy may have rewritten Host, and no page can forge this header. */
    if (slice_is(request_header(request, SLICE("sec-fetch-site")), "same-origin"))
        transaction.origin_kind = ORIGIN_OWN;
    return transaction;
}

static void add_cors(struct http_transaction *transaction)
{
    if (transaction->http->origins.count > 0)
        buf_add(transaction->head, SLICE("Vary: Origin\r\n"));
    if (transaction->origin_kind == ORIGIN_ANY)
        buf_add(transaction->head, SLICE("Access-Control-Allow-Origin: *\r\n"));
    if (transaction->origin_kind == ORIGIN_LISTED) {
        response_add_header(transaction->head, "Access-Control-Allow-Origin", transaction->origin);
        buf_add(transaction->head, SLICE("Access-Control-Allow-Credentials: true\r\n"));
    }
}

void transaction_start_head(struct http_transaction *transaction, enum response_status status)
{
    struct http_server *http = transaction->http;
    metric_add(http->responses[status], 1);
    transaction->head->len = 0;
    response_begin(transaction->head, status, &http->date, http->now.unix_ms);
    if (status == RESPONSE_101)
        return;
    if (!transaction->connection->keep_alive)
        buf_add(transaction->head, SLICE("Connection: close\r\n"));
    add_cors(transaction);
}

void transaction_add_type(struct http_transaction *transaction, const char *content_type)
{
    response_add_header(transaction->head, "Content-Type", slice_of(content_type));
    buf_add(transaction->head,
            SLICE("Cache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\n"));
}

static void send_all(struct http_transaction *transaction, struct slice static_body)
{
    if (transaction->request->method == METHOD_HEAD)
        static_body.len = 0;
    else
        buf_add(transaction->head, buf_slice(transaction->body));
    connection_answer(transaction->connection, buf_slice(transaction->head), static_body);
}

void transaction_send_static(struct http_transaction *transaction, struct slice static_body)
{
    response_end_head(transaction->head, transaction->body->len + static_body.len);
    send_all(transaction, static_body);
}

void transaction_send(struct http_transaction *transaction)
{
    transaction_send_static(transaction, SLICE(""));
}

void transaction_send_unsized(struct http_transaction *transaction)
{
    buf_add(transaction->head, SLICE("\r\n"));
    send_all(transaction, SLICE(""));
}

void transaction_reply(struct http_transaction *transaction, enum response_status status,
                       const char *content_type)
{
    transaction_start_head(transaction, status);
    transaction_add_type(transaction, content_type);
    transaction_send(transaction);
}

static void start_refusal(struct http_transaction *transaction, int status, const char *code,
                          const char *message, struct slice stream)
{
    transaction->body->len = 0;
    response_add_error(transaction->body, code, message, stream);
    transaction_start_head(transaction, response_status_of(status));
    transaction_add_type(transaction, CONTENT_JSON);
}

void transaction_refuse(struct http_transaction *transaction, int status, const char *code,
                        const char *format, ...)
{
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    transaction_refuse_stream(transaction, status, code, message, SLICE(""));
}

void transaction_refuse_stream(struct http_transaction *transaction, int status, const char *code,
                               const char *message, struct slice stream)
{
    start_refusal(transaction, status, code, message, stream);
    if (status == 401)
        buf_add(transaction->head, SLICE("WWW-Authenticate: Bearer\r\n"));
    if (status == 426)
        buf_add(transaction->head, SLICE("Sec-WebSocket-Version: 13\r\n"));
    if (status == 429 || status == 503)
        buf_add(transaction->head, SLICE("Retry-After: 2\r\n"));
    transaction_send(transaction);
}

static void add_methods(struct buf *head, const char *header, unsigned methods)
{
    buf_printf(head, "%s: %s%sOPTIONS\r\n", header, methods & METHOD_GET ? "GET, HEAD, " : "",
               methods & METHOD_POST ? "POST, " : "");
}

static void answer_options(struct http_transaction *transaction, unsigned methods)
{
    transaction_start_head(transaction, RESPONSE_204);
    add_methods(transaction->head, "Allow", methods);
    if (transaction->origin_kind == ORIGIN_LISTED || transaction->origin_kind == ORIGIN_ANY) {
        /* Whatever was asked for, since apps add tracing headers of their own. */
        struct slice asked =
            request_header(transaction->request, SLICE("access-control-request-headers"));
        if (asked.len > 0)
            response_add_header(transaction->head, "Access-Control-Allow-Headers", asked);
        add_methods(transaction->head, "Access-Control-Allow-Methods", methods);
        buf_add(transaction->head, SLICE("Access-Control-Max-Age: 7200\r\n"));
    }
    transaction_send_unsized(transaction);
}

bool transaction_is_health_check(const struct http_transaction *transaction)
{
    return transaction->request->method == METHOD_OPTIONS && transaction->origin.len == 0;
}

bool transaction_allows(struct http_transaction *transaction, unsigned methods)
{
    enum method method = transaction->request->method;
    if ((method == METHOD_HEAD ? METHOD_GET : method) & methods)
        return true;
    if (method == METHOD_OPTIONS) {
        answer_options(transaction, methods);
        return false;
    }
    start_refusal(transaction, 405, "method_not_allowed",
                  methods == METHOD_GET    ? "use GET"
                  : methods == METHOD_POST ? "use POST"
                                           : "use GET or POST",
                  SLICE(""));
    add_methods(transaction->head, "Allow", methods);
    transaction_send(transaction);
    return false;
}

struct slice transaction_path(const struct http_transaction *transaction)
{
    struct slice path = transaction->request->path;
    if (path.len > 1 && path.ptr[path.len - 1] == '/')
        path.len--;
    return path;
}
