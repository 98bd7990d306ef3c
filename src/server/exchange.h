/* One request and its answer. The answer is built in the pool's buffers, so it must be sent or the
 * connection lent before the handler returns. */
#pragma once

#include "origin.h"
#include "pool.h"

#define CONTENT_JSON "application/json"
#define CONTENT_TEXT "text/plain; charset=utf-8"

struct exchange {
    struct connection *connection;
    struct pool *pool;
    const struct request *request;
    struct slice origin;
    enum origin_standing standing;
    struct buf *head;
    struct buf *body; /* starts empty */
};

struct exchange exchange_begin(struct connection *connection, const struct request *request);

/* Starts the head with all that every answer has. More headers may then be added to `head`. */
void exchange_start_head(struct exchange *exchange, enum response_status status);
/* Adds the type of a body that no cache may keep. */
void exchange_add_type(struct exchange *exchange, const char *content_type);
/* Ends the head and sends it with `body`, or with `static_body`. */
void exchange_send(struct exchange *exchange);
void exchange_send_static(struct exchange *exchange, struct slice static_body);
/* Ends the head with no Content-Length, and sends it with `body`. */
void exchange_send_unsized(struct exchange *exchange);

/* Each of these is a whole answer. */
void exchange_reply(struct exchange *exchange, enum response_status status,
                    const char *content_type);
PRINTF_LIKE(4, 5)
void exchange_refuse(struct exchange *exchange, int status, const char *code, const char *format,
                     ...);
/* Whether the method is one of `methods`. If not, it has been answered: OPTIONS too. */
MUST_USE bool exchange_allows(struct exchange *exchange, unsigned methods);

/* The path without a trailing slash. */
struct slice exchange_path(const struct exchange *exchange);
