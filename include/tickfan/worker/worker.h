/* Threads for calls that block. Each result comes back on the event loop that asked for it, and
 * every function here is for that loop's thread. */
#pragma once

#include <ev.h>
#include <pthread.h>
#include <stdatomic.h>

#include "tickfan/base/list.h"

/* Embedded in the caller's own struct, which `done` frees. */
struct job {
    void (*run)(struct job *job);  /* on a worker thread, unless cancelled before its turn */
    void (*done)(struct job *job); /* on the loop: exactly once, cancelled or not */
    atomic_bool cancelled;
    struct list link;
};

/* At most `threads` jobs run at once; the others wait in order. Threads start when first needed,
 * and an idle worker does not keep ev_run from returning. */
struct worker *worker_create(struct ev_loop *loop, unsigned threads);
/* Cancels every job, waits for those that are running, and calls `done` for all. */
void worker_destroy(struct worker *worker);
void worker_submit(struct worker *worker, struct job *job);

/* Starts a thread that takes no signals. */
pthread_t worker_start_thread(const char *name, void *(*run)(void *), void *argument);
