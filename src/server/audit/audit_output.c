#include "audit_output.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "tickfan/base/buf.h"
#include "tickfan/base/clock.h"
#include "tickfan/base/log.h"
#include "tickfan/worker/worker.h"

enum {
    QUEUE_BYTES_MAX = 8 * 1024 * 1024,
    POLL_MS = 100,
    LAST_LINES_MS = 2000,
};

struct audit_output {
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t news;
    struct buf queue;
    uint64_t lost;
    _Atomic int64_t give_up_ms; /* steady time; 0 until the process stops */
};

/* Whole lines where they fit, so that a pipe which stderr shares does not mix the two. A pipe with
 * room takes this much without blocking. */
static size_t next_piece(struct slice rest)
{
    size_t most = MIN(rest.len, PIPE_BUF);
    const char *end = memrchr(rest.ptr, '\n', most);
    return end ? (size_t)(end - rest.ptr) + 1 : most;
}

/* Returns what is left when the time to stop has come. */
static struct slice write_out(struct audit_output *output, struct slice rest)
{
    static struct log_limit limit;
    while (rest.len && (!output->give_up_ms || clock_steady_ms() < output->give_up_ms)) {
        if (poll(&(struct pollfd){.fd = STDOUT_FILENO, .events = POLLOUT}, 1, POLL_MS) != 1)
            continue;
        ssize_t written = write(STDOUT_FILENO, rest.ptr, next_piece(rest));
        if (written > 0) {
            rest = slice_skip(rest, (size_t)written);
        } else if (errno != EAGAIN) {
            log_limited(&limit, LOG_LEVEL_ERROR, "cannot write audit lines: %s", strerror(errno));
            poll(NULL, 0, POLL_MS);
        }
    }
    return rest;
}

/* Empty once the process stops and all has been taken. */
static struct buf take_queue(struct audit_output *output)
{
    pthread_mutex_lock(&output->lock);
    while (!output->queue.len && !output->lost && !output->give_up_ms)
        pthread_cond_wait(&output->news, &output->lock);
    struct buf lines = output->queue;
    uint64_t lost = output->lost;
    output->queue = (struct buf){0};
    output->lost = 0;
    pthread_mutex_unlock(&output->lock);
    if (lost)
        buf_printf(&lines, "{\"time\":%" PRId64 ",\"event\":\"lost\",\"count\":%" PRIu64 "}\n",
                   clock_now().unix_ms, lost);
    return lines;
}

static void *run(void *argument)
{
    for (struct buf lines; (lines = take_queue(argument)).len; buf_fini(&lines)) {
        size_t left = write_out(argument, buf_slice(&lines)).len;
        if (left)
            log_error("%zu bytes of audit lines were lost at exit: stdout did not take them", left);
    }
    return NULL;
}

struct audit_output *audit_output_create(void)
{
    struct audit_output *output = mem_zalloc(1, sizeof *output);
    pthread_mutex_init(&output->lock, NULL);
    pthread_cond_init(&output->news, NULL);
    output->thread = worker_start_thread("audit", run, output);
    return output;
}

void audit_output_add(struct audit_output *output, struct slice line)
{
    static struct log_limit limit;
    pthread_mutex_lock(&output->lock);
    bool fits = output->queue.len + line.len <= QUEUE_BYTES_MAX;
    if (fits)
        buf_add(&output->queue, line);
    output->lost += !fits;
    pthread_cond_signal(&output->news);
    pthread_mutex_unlock(&output->lock);
    if (!fits)
        log_limited(&limit, LOG_LEVEL_WARN, "an audit line was lost: stdout is too far behind");
}

void audit_output_destroy(struct audit_output *output)
{
    if (!output)
        return;
    pthread_mutex_lock(&output->lock);
    output->give_up_ms = clock_steady_ms() + LAST_LINES_MS;
    pthread_cond_signal(&output->news);
    pthread_mutex_unlock(&output->lock);
    pthread_join(output->thread, NULL);
    pthread_mutex_destroy(&output->lock);
    pthread_cond_destroy(&output->news);
    free(output);
}
