/* An HTTP server: one listener and its connections.
 *
 *   accept -> READING -> answered ----------> IDLE -> READING ...
 *                |          |-> WRITING -^ or LINGERING -> CLOSED
 *                '-> DELEGATED (to hub) ---^
 *
 * A readable connection joins a queue that is served first come, first served, for a few
 * milliseconds of each loop pass, so no number of requests can hold up a tick. All but DELEGATED
 * have a fixed time limit, which keeps each state's list in order of deadline. A connection's
 * memory lasts until the end of the pass in which it is closed. */
#pragma once

#include <ev.h>

#include "listener.h"
#include "tickfan/base/list.h"
#include "tickfan/http/request.h"
#include "tickfan/http/response.h"
#include "tickfan/server/options.h"

enum {
    RECEIVE_BYTES = 16 * 1024
};

/* In the order in which they are given up when descriptors run short. */
enum connection_state {
    CONNECTION_LINGERING, /* all is sent; closing with input unread would reset it away */
    CONNECTION_READING,
    CONNECTION_IDLE,
    CONNECTION_WRITING,
    CONNECTION_DELEGATED,
    CONNECTION_CLOSED,
    CONNECTION_STATE_COUNT
};

/* Input and output that could not be dealt with at once. Most connections never have any. */
struct pending_io {
    struct buf input;
    struct request_reader *reader; /* part way through `input` */
    size_t counted;                /* of `input`, in the server's held_bytes */
    struct buf output;
    struct slice static_output; /* follows `output` */
};

struct connection {
    ev_io watcher;
    struct list state_link;
    struct list queue_link;
    struct pending_io *pending;
    uint32_t entered_ms; /* the low bits of the steady time at which its state began */
    uint8_t state;
    bool keep_alive : 1;
    bool lingers : 1;
    bool blocked : 1;     /* the socket did not take all of the last write */
    bool reads_input : 1; /* DELEGATED, and its input goes to the `receive` handler */
    bool read_paused : 1; /* not watched for input until its turn in the queue */
    bool pipelined : 1;   /* `pending` has input that has not been looked at */
};

struct http_transaction;

/* All but the first are for DELEGATED connections, and may be NULL in a HTTP server that delegates
 * none. */
struct http_server_handlers {
    void (*answer)(struct http_transaction *transaction);
    /* Returns how many bytes it used; the rest come again with more. */
    size_t (*receive)(struct connection *connection, char *bytes, size_t length);
    void (*writable)(struct connection *connection);
    /* The peer is gone. The HTTP server closes the connection afterwards. */
    void (*lost)(struct connection *connection);
};

struct http_server_options {
    enum listener_role role;
    const char *address;
    size_t capacity;
    size_t connection_size; /* of a struct that begins with a struct connection */
    struct http_server_handlers handlers;
    void *context;
    struct metrics *metrics;
};

struct http_server {
    struct http_server_options options;
    struct text_list origins;
    bool closing; /* no connection is kept alive */
    bool yields;  /* open streams are late, so requests get less of each pass */

    struct ev_loop *loop;
    struct listener listener;
    ev_io accept_watcher;
    ev_check each_pass;
    ev_idle more_work; /* keeps the loop from sleeping while the queue is not empty */
    ev_timer timeout_timer;
    struct list states[CONNECTION_STATE_COUNT];
    struct list queue;
    size_t repeats; /* in this pass: reports of sockets that were queued already */
    size_t count;
    size_t held_bytes;    /* of unfinished requests and messages */
    int64_t caught_up_us; /* when the queue was last empty */
    struct moment now;    /* read before each turn */

    /* Used by whichever connection has its turn. */
    struct request_reader *reader;
    struct buf head;
    struct buf body;
    struct response_date date;
    char received[RECEIVE_BYTES];

    struct metric *open;
    struct metric *evicted;
    struct metric *responses[RESPONSE_STATUS_COUNT];
};

/* http_server.c */
MUST_USE struct http_server *http_server_create(struct ev_loop *loop,
                                                const struct http_server_options *options,
                                                struct error *error);
/* No connection may still be DELEGATED. Harmless on NULL. */
void http_server_destroy(struct http_server *http);
void http_server_stop_accepting(struct http_server *http);
/* Whether a request is being read or an answer sent. */
bool http_server_busy(const struct http_server *http);
/* For how long requests have been coming faster than they are served. */
int64_t http_server_behind_us(const struct http_server *http);

static inline struct http_server *http_server_of(const struct connection *connection)
{
    return connection->watcher.data;
}

/* connection.c */
void connection_open(struct http_server *http, int fd);
void connection_enter(struct connection *connection, enum connection_state state);
/* Watches the socket for what the connection's state calls for. */
void connection_watch(struct connection *connection);
void connection_close(struct connection *connection);
void connection_free(struct connection *connection);
struct pending_io *connection_pending(struct connection *connection);
/* After `pending` has changed: counts it, and frees it if it is empty. */
void connection_update_pending(struct connection *connection);
/* Whether there is room for one connection to hold this much of an unfinished message. */
bool connection_may_hold(const struct connection *connection, size_t bytes);
/* Returns how much the socket took, or -1 if it is broken. */
ptrdiff_t connection_write(struct connection *connection, struct slice bytes);
/* Sends a whole answer, then goes on as connection_finish. `static_tail` is never freed. */
void connection_answer(struct connection *connection, struct slice bytes, struct slice static_tail);
/* The answer is out: waits for the next request, or closes. */
void connection_finish(struct connection *connection);

/* input.c */
/* Reads once, and deals with at most one request. */
void input_take_turn(struct connection *connection);
void input_time_out(struct connection *connection);
