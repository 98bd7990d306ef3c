#include "exchange.h"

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

struct exchange exchange_begin(struct connection *connection, const struct request *request)
{
    struct pool *pool = pool_of(connection);
    struct exchange exchange = {
        .connection = connection,
        .pool = pool,
        .request = request,
        .origin = request_header(request, SLICE("origin")),
        .head = &pool->head,
        .body = &pool->body,
    };
    pool->body.len = 0;
    if (exchange.origin.len == 0)
        return exchange;
    exchange.standing =
        origin_judge(pool->origins, exchange.origin, own_host(request, exchange.origin));
    /* A proxy may have rewritten Host, and no page can forge this header. */
    if (slice_is(request_header(request, SLICE("sec-fetch-site")), "same-origin"))
        exchange.standing = ORIGIN_OWN;
    return exchange;
}

static void add_cors(struct exchange *exchange)
{
    if (exchange->pool->origins.count > 0)
        buf_add(exchange->head, SLICE("Vary: Origin\r\n"));
    if (exchange->standing == ORIGIN_ANY)
        buf_add(exchange->head, SLICE("Access-Control-Allow-Origin: *\r\n"));
    if (exchange->standing == ORIGIN_LISTED) {
        response_add_header(exchange->head, "Access-Control-Allow-Origin", exchange->origin);
        buf_add(exchange->head, SLICE("Access-Control-Allow-Credentials: true\r\n"));
    }
}

void exchange_start_head(struct exchange *exchange, enum response_status status)
{
    struct pool *pool = exchange->pool;
    metric_add(pool->responses[status], 1);
    exchange->head->len = 0;
    response_begin(exchange->head, status, &pool->date, pool->now.unix_ms);
    if (status == RESPONSE_101)
        return;
    if (!exchange->connection->keep_alive)
        buf_add(exchange->head, SLICE("Connection: close\r\n"));
    add_cors(exchange);
}

void exchange_add_type(struct exchange *exchange, const char *content_type)
{
    response_add_header(exchange->head, "Content-Type", slice_of(content_type));
    buf_add(exchange->head,
            SLICE("Cache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\n"));
}

static void send_all(struct exchange *exchange, struct slice static_body)
{
    if (exchange->request->method == METHOD_HEAD)
        static_body.len = 0;
    else
        buf_add(exchange->head, buf_slice(exchange->body));
    connection_answer(exchange->connection, buf_slice(exchange->head), static_body);
}

void exchange_send_static(struct exchange *exchange, struct slice static_body)
{
    response_end_head(exchange->head, exchange->body->len + static_body.len);
    send_all(exchange, static_body);
}

void exchange_send(struct exchange *exchange)
{
    exchange_send_static(exchange, SLICE(""));
}

void exchange_send_unsized(struct exchange *exchange)
{
    buf_add(exchange->head, SLICE("\r\n"));
    send_all(exchange, SLICE(""));
}

void exchange_reply(struct exchange *exchange, enum response_status status,
                    const char *content_type)
{
    exchange_start_head(exchange, status);
    exchange_add_type(exchange, content_type);
    exchange_send(exchange);
}

static void start_refusal(struct exchange *exchange, int status, const char *code,
                          const char *message)
{
    exchange->body->len = 0;
    response_add_error(exchange->body, code, message);
    exchange_start_head(exchange, response_status_of(status));
    exchange_add_type(exchange, CONTENT_JSON);
}

void exchange_refuse(struct exchange *exchange, int status, const char *code, const char *format,
                     ...)
{
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    start_refusal(exchange, status, code, message);
    if (status == 401)
        buf_add(exchange->head, SLICE("WWW-Authenticate: Bearer\r\n"));
    if (status == 426)
        buf_add(exchange->head, SLICE("Sec-WebSocket-Version: 13\r\n"));
    if (status == 429 || status == 503)
        buf_add(exchange->head, SLICE("Retry-After: 2\r\n"));
    exchange_send(exchange);
}

static void add_methods(struct buf *head, const char *header, unsigned methods)
{
    buf_printf(head, "%s: %s%sOPTIONS\r\n", header, methods & METHOD_GET ? "GET, HEAD, " : "",
               methods & METHOD_POST ? "POST, " : "");
}

static void answer_options(struct exchange *exchange, unsigned methods)
{
    exchange_start_head(exchange, RESPONSE_204);
    add_methods(exchange->head, "Allow", methods);
    if (exchange->standing == ORIGIN_LISTED || exchange->standing == ORIGIN_ANY) {
        /* Whatever was asked for, since apps add tracing headers of their own. */
        struct slice asked =
            request_header(exchange->request, SLICE("access-control-request-headers"));
        if (asked.len > 0)
            response_add_header(exchange->head, "Access-Control-Allow-Headers", asked);
        add_methods(exchange->head, "Access-Control-Allow-Methods", methods);
        buf_add(exchange->head, SLICE("Access-Control-Max-Age: 7200\r\n"));
    }
    exchange_send_unsized(exchange);
}

bool exchange_allows(struct exchange *exchange, unsigned methods)
{
    enum method method = exchange->request->method;
    if ((method == METHOD_HEAD ? METHOD_GET : method) & methods)
        return true;
    if (method == METHOD_OPTIONS) {
        answer_options(exchange, methods);
        return false;
    }
    start_refusal(exchange, 405, "method_not_allowed",
                  methods == METHOD_GET    ? "use GET"
                  : methods == METHOD_POST ? "use POST"
                                           : "use GET or POST");
    add_methods(exchange->head, "Allow", methods);
    exchange_send(exchange);
    return false;
}

struct slice exchange_path(const struct exchange *exchange)
{
    struct slice path = exchange->request->path;
    if (path.len > 1 && path.ptr[path.len - 1] == '/')
        path.len--;
    return path;
}
