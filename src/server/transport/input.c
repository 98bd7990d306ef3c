/* A connection's turn to be read. What comes whole in one read is dealt with in the HTTP server's
 * buffer, and only the rest is copied to the connection's pending input. */
#include <errno.h>
#include <sys/socket.h>

#include "transaction.h"

struct received {
    char *bytes;
    size_t length;
    bool from_pending;
};

static void close_lost(struct connection *connection)
{
    if (connection->state == CONNECTION_DELEGATED)
        http_server_of(connection)->options.handlers.lost(connection);
    connection_close(connection);
}

/* False if there is nothing new to look at. */
static bool read_input(struct connection *connection, struct received *input)
{
    struct http_server *http = http_server_of(connection);
    ssize_t length = 0;
    if (!connection->pipelined) {
        length = recv(connection->watcher.fd, http->received, sizeof http->received, 0);
        if (length == 0 || (length < 0 && errno != EAGAIN && errno != EINTR))
            close_lost(connection);
        if (length <= 0)
            return false;
    }
    connection->pipelined = false;
    *input = (struct received){http->received, (size_t)length, false};
    struct pending_io *pending = connection->pending;
    if (pending && pending->input.len > 0) {
        buf_add(&pending->input, (struct slice){http->received, (size_t)length});
        *input = (struct received){pending->input.ptr, pending->input.len, true};
    }
    return true;
}

static void keep_rest(struct connection *connection, const struct received *input, size_t used)
{
    if (connection->state == CONNECTION_LINGERING || connection->state == CONNECTION_CLOSED) {
        used = input->length;
        connection->pipelined = false;
    }
    if (input->from_pending)
        buf_consume(&connection->pending->input, used);
    else if (used < input->length)
        buf_add(&connection_pending(connection)->input,
                (struct slice){input->bytes + used, input->length - used});
    connection_update_pending(connection);
}

/* The HTTP server's reader becomes the one that knows this connection's input. */
static void select_reader(struct connection *connection)
{
    struct http_server *http = http_server_of(connection);
    if (connection->pending && connection->pending->reader) {
        request_reader_destroy(http->reader);
        http->reader = connection->pending->reader;
        connection->pending->reader = NULL;
    } else {
        request_reader_reset(http->reader);
    }
}

static void await_rest(struct connection *connection, enum request_progress progress)
{
    struct http_server *http = http_server_of(connection);
    struct slice go_on = SLICE("HTTP/1.1 100 Continue\r\n\r\n");
    connection_pending(connection)->reader = http->reader;
    http->reader = request_reader_create();
    if (connection->state != CONNECTION_READING)
        connection_enter(connection, CONNECTION_READING);
    if (progress == REQUEST_EXPECTS_CONTINUE &&
        connection_write(connection, go_on) != (ptrdiff_t)go_on.len)
        connection_close(connection);
}

static void refuse_and_close(struct connection *connection, const struct request *request,
                             const struct request_fault *fault)
{
    struct http_transaction transaction = transaction_begin(connection, request);
    connection->keep_alive = false;
    connection->lingers = true;
    transaction_refuse(&transaction, fault->status, fault->code, "%s", fault->message);
}

/* Returns how many bytes it used. */
static size_t take_request(struct connection *connection, const struct received *input)
{
    struct http_server *http = http_server_of(connection);
    struct request request;
    struct request_fault fault = {429, "busy", "too many large requests are unfinished; try again"};
    select_reader(connection);
    enum request_progress progress =
        request_read(http->reader, input->bytes, input->length, &request, &fault);
    if (progress == REQUEST_WHOLE) {
        connection->keep_alive = request.keep_alive && !http->closing;
        connection->pipelined = request.length < input->length;
        struct http_transaction transaction = transaction_begin(connection, &request);
        http->options.handlers.answer(&transaction);
        return request.length;
    }
    if (progress == REQUEST_BAD || !connection_may_hold(connection, input->length)) {
        refuse_and_close(connection, &request, &fault);
        return input->length;
    }
    await_rest(connection, progress);
    return 0;
}

static bool wants_input(const struct connection *connection)
{
    return connection->state == CONNECTION_DELEGATED ? connection->reads_input
                                                     : connection->state != CONNECTION_WRITING;
}

void input_take_turn(struct connection *connection)
{
    struct received input;
    connection->read_paused = false;
    if (wants_input(connection) && read_input(connection, &input)) {
        size_t used = 0;
        if (connection->state == CONNECTION_DELEGATED)
            used = http_server_of(connection)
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
    if (connection->state != CONNECTION_READING || !connection->pending ||
        !connection->pending->reader) {
        connection_close(connection);
        return;
    }
    struct received input = {connection->pending->input.ptr, connection->pending->input.len, true};
    struct request request;
    struct request_fault fault = late;
    select_reader(connection);
    /* Nothing is new; this finds the Origin header again. */
    enum request_progress progress = request_read(http_server_of(connection)->reader, input.bytes,
                                                  input.length, &request, &fault);
    REQUIRE(progress == REQUEST_PARTIAL);
    refuse_and_close(connection, &request, &fault);
    keep_rest(connection, &input, input.length);
}
