#include "http_server.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    REPEATS_PER_PASS = 512,
    HELD_BYTES_MAX = 64 * 1024 * 1024,
    HELD_BYTES_ALWAYS = 4 * 1024, /* so that large requests cannot crowd out ordinary ones */
};

static int wanted_events(const struct connection *connection)
{
    int reading = connection->read_paused ? 0 : EV_READ;
    switch (connection->state) {
    case CONNECTION_WRITING:
        return EV_WRITE;
    case CONNECTION_DELEGATED:
        return (connection->reads_input ? reading : 0) | (connection->blocked ? EV_WRITE : 0);
    case CONNECTION_CLOSED:
        return 0;
    default:
        return reading;
    }
}

void connection_watch(struct connection *connection)
{
    ev_io *watcher = &connection->watcher;
    int wanted = wanted_events(connection);
    if (wanted == (ev_is_active(watcher) ? watcher->events & (EV_READ | EV_WRITE) : 0))
        return;
    ev_io_stop(http_server_of(connection)->loop, watcher);
    ev_io_modify(watcher, wanted);
    if (wanted)
        ev_io_start(http_server_of(connection)->loop, watcher);
}

void connection_enter(struct connection *connection, enum connection_state state)
{
    struct http_server *http = http_server_of(connection);
    connection->state = (uint8_t)state;
    connection->entered_ms = (uint32_t)(http->now.steady_us / 1000);
    list_append(&http->states[state], &connection->state_link);
}

ptrdiff_t connection_write(struct connection *connection, struct slice bytes)
{
    if (bytes.len == 0)
        return 0;
    ssize_t sent = send(connection->watcher.fd, bytes.ptr, bytes.len, MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN && errno != EINTR && errno != ENOBUFS)
        return -1;
    if (sent < (ssize_t)bytes.len) {
        connection->blocked = true;
        connection_watch(connection);
    }
    return MAX(sent, 0);
}

/* Leaves in each what the socket did not take. False if that closed the connection. */
static bool write_both(struct connection *connection, struct slice *first, struct slice *second)
{
    struct slice *parts[] = {first, second};
    connection->blocked = false;
    for (size_t i = 0; i < COUNT_OF(parts) && !connection->blocked; i++) {
        ptrdiff_t sent = connection_write(connection, *parts[i]);
        if (sent < 0) {
            connection_close(connection);
            return false;
        }
        if (sent > 0)
            *parts[i] = slice_skip(*parts[i], (size_t)sent);
    }
    return true;
}

void connection_answer(struct connection *connection, struct slice bytes, struct slice static_tail)
{
    if (!write_both(connection, &bytes, &static_tail))
        return;
    if (!connection->blocked) {
        connection_finish(connection);
        return;
    }
    struct pending_io *pending = connection_pending(connection);
    buf_add(&pending->output, bytes);
    pending->static_output = static_tail;
    connection_enter(connection, CONNECTION_WRITING);
    connection_watch(connection);
}

static void resume_answer(struct connection *connection)
{
    struct pending_io *pending = connection->pending;
    struct slice rest = buf_slice(&pending->output);
    if (!write_both(connection, &rest, &pending->static_output))
        return;
    buf_consume(&pending->output, pending->output.len - rest.len);
    if (connection->blocked)
        connection_enter(connection, CONNECTION_WRITING);
    else
        connection_finish(connection);
    connection_update_pending(connection);
}

void connection_finish(struct connection *connection)
{
    struct http_server *http = http_server_of(connection);
    connection->blocked = false;
    if (connection->keep_alive) {
        connection_enter(connection, connection->pipelined ? CONNECTION_READING : CONNECTION_IDLE);
        if (connection->pipelined)
            list_append(&http->queue, &connection->queue_link);
    } else if (connection->lingers || connection->pipelined) {
        shutdown(connection->watcher.fd, SHUT_WR);
        connection_enter(connection, CONNECTION_LINGERING);
    } else {
        connection_close(connection);
    }
    connection_watch(connection);
}

/* A queued socket is reported again at every pass. That is cheaper than two system calls to stop
 * and resume watching it, until the queue is many passes long. */
static void queue_up(struct connection *connection)
{
    struct http_server *http = http_server_of(connection);
    if (list_empty(&connection->queue_link))
        list_append(&http->queue, &connection->queue_link);
    else if (++http->repeats > REPEATS_PER_PASS)
        connection->read_paused = true;
}

static void on_event(struct ev_loop *loop, ev_io *watcher, int events)
{
    (void)loop;
    struct connection *connection = CONTAINER_OF(watcher, struct connection, watcher);
    struct http_server *http = http_server_of(connection);
    if (events & EV_READ)
        queue_up(connection);
    if ((events & EV_WRITE) && connection->state == CONNECTION_WRITING) {
        resume_answer(connection);
    } else if ((events & EV_WRITE) && connection->state == CONNECTION_DELEGATED) {
        connection->blocked = false;
        http->options.handlers.writable(connection);
    }
    connection_watch(connection);
}

void connection_open(struct http_server *http, int fd)
{
    struct connection *connection = mem_zalloc(1, http->options.connection_size);
    ev_io_init(&connection->watcher, on_event, fd, EV_READ);
    connection->watcher.data = http;
    list_init(&connection->state_link);
    list_init(&connection->queue_link);
    connection_enter(connection, CONNECTION_READING);
    connection_watch(connection);
    metric_set(http->open, (double)++http->count);
}

void connection_close(struct connection *connection)
{
    struct http_server *http = http_server_of(connection);
    if (connection->state == CONNECTION_CLOSED)
        return;
    list_remove(&connection->queue_link);
    connection_enter(connection, CONNECTION_CLOSED);
    connection_watch(connection);
    close(connection->watcher.fd);
    metric_set(http->open, (double)--http->count);
}

struct pending_io *connection_pending(struct connection *connection)
{
    if (!connection->pending)
        connection->pending = mem_zalloc(1, sizeof *connection->pending);
    return connection->pending;
}

static void free_pending(struct connection *connection)
{
    struct pending_io *pending = connection->pending;
    http_server_of(connection)->held_bytes -= pending->counted;
    request_reader_destroy(pending->reader);
    buf_fini(&pending->input);
    buf_fini(&pending->output);
    free(pending);
    connection->pending = NULL;
}

void connection_update_pending(struct connection *connection)
{
    struct pending_io *pending = connection->pending;
    if (!pending)
        return;
    http_server_of(connection)->held_bytes += pending->input.len - pending->counted;
    pending->counted = pending->input.len;
    if (pending->input.len == 0 && pending->output.len == 0 && pending->static_output.len == 0)
        free_pending(connection);
}

bool connection_may_hold(const struct connection *connection, size_t bytes)
{
    return bytes <= HELD_BYTES_ALWAYS || http_server_of(connection)->held_bytes < HELD_BYTES_MAX;
}

void connection_free(struct connection *connection)
{
    if (connection->pending)
        free_pending(connection);
    free(connection);
}
