/* One request and its answer. The answer is built in the HTTP server's buffers, so it must be sent
 * or the connection delegated before the handler returns. */
#pragma once

#include "http_server.h"
#include "origin.h"

#define CONTENT_JSON "application/json"
#define CONTENT_TEXT "text/plain; charset=utf-8"

struct http_transaction {
    struct connection *connection;
    struct http_server *http;
    const struct request *request;
    struct slice origin;
    enum origin_kind origin_kind;
    struct buf *head;
    struct buf *body; /* starts empty */
};

struct http_transaction transaction_begin(struct connection *connection,
                                          const struct request *request);

/* Starts the head with all that every answer has. More headers may then be added to `head`. */
void transaction_start_head(struct http_transaction *transaction, enum response_status status);
/* Adds the type of a body that no cache may keep. */
void transaction_add_type(struct http_transaction *transaction, const char *content_type);
/* Ends the head and sends it with `body`, or with `static_body`. */
void transaction_send(struct http_transaction *transaction);
void transaction_send_static(struct http_transaction *transaction, struct slice static_body);
/* Ends the head with no Content-Length, and sends it with `body`. */
void transaction_send_unsized(struct http_transaction *transaction);

/* Each of these is a whole answer. */
void transaction_reply(struct http_transaction *transaction, enum response_status status,
                       const char *content_type);
PRINTF_LIKE(4, 5)
void transaction_refuse(struct http_transaction *transaction, int status, const char *code,
                        const char *format, ...);
/* The same, naming which of a request's several streams is at fault, unless that is empty. */
void transaction_refuse_stream(struct http_transaction *transaction, int status, const char *code,
                               const char *message, struct slice stream);
/* An OPTIONS request that is no preflight. Load balancers take any 2xx for "ready". */
bool transaction_is_health_check(const struct http_transaction *transaction);
/* Whether the method is one of `methods`. If not, it has been answered: OPTIONS too. */
MUST_USE bool transaction_allows(struct http_transaction *transaction, unsigned methods);

/* The path without a trailing slash. */
struct slice transaction_path(const struct http_transaction *transaction);
