#include "pool.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    REPEATS_PER_PASS = 512
};

static int wanted_events(const struct connection *connection)
{
    int reading = connection->muted ? 0 : EV_READ;
    switch (connection->state) {
    case CONNECTION_WRITING:
        return EV_WRITE;
    case CONNECTION_LENT:
        return (connection->listens ? reading : 0) | (connection->blocked ? EV_WRITE : 0);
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
    ev_io_stop(pool_of(connection)->loop, watcher);
    ev_io_modify(watcher, wanted);
    if (wanted)
        ev_io_start(pool_of(connection)->loop, watcher);
}

void connection_enter(struct connection *connection, enum connection_state state)
{
    struct pool *pool = pool_of(connection);
    connection->state = (uint8_t)state;
    connection->entered_ms = (uint32_t)(pool->now.steady_us / 1000);
    list_append(&pool->states[state], &connection->state_link);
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
    struct spill *spill = connection_spill(connection);
    buf_add(&spill->output, bytes);
    spill->static_output = static_tail;
    connection_enter(connection, CONNECTION_WRITING);
    connection_watch(connection);
}

static void resume_answer(struct connection *connection)
{
    struct spill *spill = connection->spill;
    struct slice rest = buf_slice(&spill->output);
    if (!write_both(connection, &rest, &spill->static_output))
        return;
    buf_consume(&spill->output, spill->output.len - rest.len);
    if (connection->blocked)
        connection_enter(connection, CONNECTION_WRITING);
    else
        connection_finish(connection);
    connection_settle_spill(connection);
}

void connection_finish(struct connection *connection)
{
    struct pool *pool = pool_of(connection);
    connection->blocked = false;
    if (connection->keep_alive) {
        connection_enter(connection, connection->pipelined ? CONNECTION_READING : CONNECTION_IDLE);
        if (connection->pipelined)
            list_append(&pool->queue, &connection->queue_link);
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
    struct pool *pool = pool_of(connection);
    if (list_empty(&connection->queue_link))
        list_append(&pool->queue, &connection->queue_link);
    else if (++pool->repeats > REPEATS_PER_PASS)
        connection->muted = true;
}

static void on_event(struct ev_loop *loop, ev_io *watcher, int events)
{
    (void)loop;
    struct connection *connection = CONTAINER_OF(watcher, struct connection, watcher);
    struct pool *pool = pool_of(connection);
    if (events & EV_READ)
        queue_up(connection);
    if ((events & EV_WRITE) && connection->state == CONNECTION_WRITING) {
        resume_answer(connection);
    } else if ((events & EV_WRITE) && connection->state == CONNECTION_LENT) {
        connection->blocked = false;
        pool->options.handlers.writable(connection);
    }
    connection_watch(connection);
}

void connection_open(struct pool *pool, int fd)
{
    struct connection *connection = mem_zalloc(1, pool->options.connection_size);
    ev_io_init(&connection->watcher, on_event, fd, EV_READ);
    connection->watcher.data = pool;
    list_init(&connection->state_link);
    list_init(&connection->queue_link);
    connection_enter(connection, CONNECTION_READING);
    connection_watch(connection);
    metric_set(pool->open, (double)++pool->count);
}

void connection_close(struct connection *connection)
{
    struct pool *pool = pool_of(connection);
    if (connection->state == CONNECTION_CLOSED)
        return;
    list_remove(&connection->queue_link);
    connection_enter(connection, CONNECTION_CLOSED);
    connection_watch(connection);
    close(connection->watcher.fd);
    metric_set(pool->open, (double)--pool->count);
}

struct spill *connection_spill(struct connection *connection)
{
    if (!connection->spill)
        connection->spill = mem_zalloc(1, sizeof *connection->spill);
    return connection->spill;
}

static void free_spill(struct connection *connection)
{
    struct spill *spill = connection->spill;
    pool_of(connection)->held_bytes -= spill->counted;
    request_reader_destroy(spill->reader);
    buf_fini(&spill->input);
    buf_fini(&spill->output);
    free(spill);
    connection->spill = NULL;
}

void connection_settle_spill(struct connection *connection)
{
    struct spill *spill = connection->spill;
    if (!spill)
        return;
    pool_of(connection)->held_bytes += spill->input.len - spill->counted;
    spill->counted = spill->input.len;
    if (spill->input.len == 0 && spill->output.len == 0 && spill->static_output.len == 0)
        free_spill(connection);
}

void connection_free(struct connection *connection)
{
    if (connection->spill)
        free_spill(connection);
    free(connection);
}
