/* One listener and its connections.
 *
 *   accept -> READING -> answered ----------> IDLE -> READING ...
 *                |          |-> WRITING -^ or LINGERING -> CLOSED
 *                '-> LENT (the hub writes) -^
 *
 * A readable connection joins a queue that is served first come, first served, for a few
 * milliseconds of each loop pass, so no number of requests can hold up a tick. All but LENT have a
 * fixed time limit, which keeps each state's list in order of deadline. A connection's memory lasts
 * until the end of the pass in which it is closed. */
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
    CONNECTION_LENT,
    CONNECTION_CLOSED,
    CONNECTION_STATE_COUNT
};

/* What could not be dealt with at once. Most connections never have one. */
struct spill {
    struct buf input;
    struct request_reader *reader; /* part way through `input` */
    size_t counted;                /* of `input`, in the pool's held_bytes */
    struct buf output;
    struct slice static_output; /* follows `output` */
};

struct connection {
    ev_io watcher;
    struct list state_link;
    struct list queue_link;
    struct spill *spill;
    uint32_t entered_ms; /* the low bits of the steady time at which its state began */
    uint8_t state;
    bool keep_alive : 1;
    bool lingers : 1;
    bool blocked : 1;   /* the socket did not take all of the last write */
    bool listens : 1;   /* LENT, and its input goes to the `receive` handler */
    bool muted : 1;     /* not watched until its turn in the queue */
    bool pipelined : 1; /* the spill has input that has not been looked at */
};

struct exchange;

/* All but the first are for LENT connections, and may be NULL in a pool that lends none. */
struct pool_handlers {
    void (*answer)(struct exchange *exchange);
    /* Returns how many bytes it used; the rest come again with more. */
    size_t (*receive)(struct connection *connection, char *bytes, size_t length);
    void (*writable)(struct connection *connection);
    /* The peer is gone. The pool closes the connection afterwards. */
    void (*lost)(struct connection *connection);
};

struct pool_options {
    enum listener_role role;
    const char *address;
    size_t capacity;
    size_t connection_size; /* of a struct that begins with a struct connection */
    struct pool_handlers handlers;
    void *context;
    struct metrics *metrics;
};

struct pool {
    struct pool_options options;
    struct text_list origins;
    bool closing; /* no connection is kept alive */

    struct ev_loop *loop;
    struct listener listener;
    ev_io acceptor;
    ev_check worker;
    ev_idle more_work; /* keeps the loop from sleeping while the queue is not empty */
    ev_timer sweeper;
    struct list states[CONNECTION_STATE_COUNT];
    struct list queue;
    size_t repeats; /* in this pass: reports of sockets that were queued already */
    size_t count;
    size_t held_bytes;    /* of unfinished requests and messages */
    int64_t caught_up_us; /* when the queue was last empty */
    struct moment now;    /* read before each turn */

    /* Lent to whichever connection has its turn. */
    struct request_reader *reader;
    struct buf head;
    struct buf body;
    struct response_date date;
    char received[RECEIVE_BYTES];

    struct metric *open;
    struct metric *evicted;
    struct metric *responses[RESPONSE_STATUS_COUNT];
};

/* pool.c */
MUST_USE struct pool *pool_create(struct ev_loop *loop, const struct pool_options *options,
                                  struct error *error);
/* No connection may still be LENT. Harmless on NULL. */
void pool_destroy(struct pool *pool);
void pool_stop_accepting(struct pool *pool);
/* Whether a request is being read or an answer sent. */
bool pool_busy(const struct pool *pool);
/* For how long requests have been coming faster than they are served. */
int64_t pool_behind_us(const struct pool *pool);
/* Whether there is room for one connection to hold this much of an unfinished message. */
bool pool_may_hold(const struct pool *pool, size_t bytes);

static inline struct pool *pool_of(const struct connection *connection)
{
    return connection->watcher.data;
}

/* connection.c */
void connection_open(struct pool *pool, int fd);
void connection_enter(struct connection *connection, enum connection_state state);
/* Watches the socket for what the connection's state calls for. */
void connection_watch(struct connection *connection);
void connection_close(struct connection *connection);
void connection_free(struct connection *connection);
struct spill *connection_spill(struct connection *connection);
/* After the spill has changed: counts it, and frees it if it is empty. */
void connection_settle_spill(struct connection *connection);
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
