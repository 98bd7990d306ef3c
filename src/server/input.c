/* A connection's turn to be read. What comes whole in one read is dealt with in the pool's buffer,
 * and only the rest is copied to the connection's spill. */
#include <errno.h>
#include <sys/socket.h>

#include "exchange.h"

struct input {
    char *bytes;
    size_t length;
    bool spilled;
};

static void lose(struct connection *connection)
{
    if (connection->state == CONNECTION_LENT)
        pool_of(connection)->options.handlers.lost(connection);
    connection_close(connection);
}

/* False if there is nothing new to look at. */
static bool gather(struct connection *connection, struct input *input)
{
    struct pool *pool = pool_of(connection);
    ssize_t length = 0;
    if (!connection->pipelined) {
        length = recv(connection->watcher.fd, pool->received, sizeof pool->received, 0);
        if (length == 0 || (length < 0 && errno != EAGAIN && errno != EINTR))
            lose(connection);
        if (length <= 0)
            return false;
    }
    connection->pipelined = false;
    *input = (struct input){pool->received, (size_t)length, false};
    struct spill *spill = connection->spill;
    if (spill && spill->input.len > 0) {
        buf_add(&spill->input, (struct slice){pool->received, (size_t)length});
        *input = (struct input){spill->input.ptr, spill->input.len, true};
    }
    return true;
}

static void keep_rest(struct connection *connection, const struct input *input, size_t used)
{
    if (connection->state == CONNECTION_LINGERING || connection->state == CONNECTION_CLOSED) {
        used = input->length;
        connection->pipelined = false;
    }
    if (input->spilled)
        buf_consume(&connection->spill->input, used);
    else if (used < input->length)
        buf_add(&connection_spill(connection)->input,
                (struct slice){input->bytes + used, input->length - used});
    connection_settle_spill(connection);
}

/* The pool's reader becomes the one that knows this connection's input. */
static void borrow_reader(struct connection *connection)
{
    struct pool *pool = pool_of(connection);
    if (connection->spill && connection->spill->reader) {
        request_reader_destroy(pool->reader);
        pool->reader = connection->spill->reader;
        connection->spill->reader = NULL;
    } else {
        request_reader_reset(pool->reader);
    }
}

static void await_rest(struct connection *connection, enum request_progress progress)
{
    struct pool *pool = pool_of(connection);
    struct slice go_on = SLICE("HTTP/1.1 100 Continue\r\n\r\n");
    connection_spill(connection)->reader = pool->reader;
    pool->reader = request_reader_create();
    if (connection->state != CONNECTION_READING)
        connection_enter(connection, CONNECTION_READING);
    if (progress == REQUEST_EXPECTS_CONTINUE &&
        connection_write(connection, go_on) != (ptrdiff_t)go_on.len)
        connection_close(connection);
}

static void refuse_and_close(struct connection *connection, const struct request *request,
                             const struct request_fault *fault)
{
    struct exchange exchange = exchange_begin(connection, request);
    connection->keep_alive = false;
    connection->lingers = true;
    exchange_refuse(&exchange, fault->status, fault->code, "%s", fault->message);
}

/* Returns how many bytes it used. */
static size_t take_request(struct connection *connection, const struct input *input)
{
    struct pool *pool = pool_of(connection);
    struct request request;
    struct request_fault fault = {429, "busy", "too many large requests are unfinished; try again"};
    borrow_reader(connection);
    enum request_progress progress =
        request_read(pool->reader, input->bytes, input->length, &request, &fault);
    if (progress == REQUEST_WHOLE) {
        connection->keep_alive = request.keep_alive && !pool->closing;
        connection->pipelined = request.length < input->length;
        struct exchange exchange = exchange_begin(connection, &request);
        pool->options.handlers.answer(&exchange);
        return request.length;
    }
    if (progress == REQUEST_BAD || !pool_may_hold(pool, input->length)) {
        refuse_and_close(connection, &request, &fault);
        return input->length;
    }
    await_rest(connection, progress);
    return 0;
}

static bool wants_input(const struct connection *connection)
{
    return connection->state == CONNECTION_LENT ? connection->listens
                                                : connection->state != CONNECTION_WRITING;
}

void input_take_turn(struct connection *connection)
{
    struct input input;
    connection->muted = false;
    if (wants_input(connection) && gather(connection, &input)) {
        size_t used = 0;
        if (connection->state == CONNECTION_LENT)
            used = pool_of(connection)
                       ->options.handlers.receive(connection, input.bytes, input.length);
        else if (connection->state != CONNECTION_LINGERING)
            used = take_request(connection, &input);
        keep_rest(connection, &input, used);
    }
    connection_watch(connection);
}

void input_time_out(struct connection *connection)
{
    static const struct request_fault late = {408, "request_timeout",
                                              "the request did not arrive within 10 s"};
    /* A browser's spare connection has asked nothing, and would take a 408 for its next answer. */
    if (connection->state != CONNECTION_READING || !connection->spill ||
        !connection->spill->reader) {
        connection_close(connection);
        return;
    }
    struct input input = {connection->spill->input.ptr, connection->spill->input.len, true};
    struct request request;
    struct request_fault fault = late;
    borrow_reader(connection);
    /* Nothing is new; this finds the Origin header again. */
    enum request_progress progress =
        request_read(pool_of(connection)->reader, input.bytes, input.length, &request, &fault);
    REQUIRE(progress == REQUEST_PARTIAL);
    refuse_and_close(connection, &request, &fault);
    keep_rest(connection, &input, input.length);
}
