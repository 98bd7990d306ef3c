#include "transfers.h"

#include <stdlib.h>

#include "tickfan/base/core.h"

static void act(struct transfers *transfers, curl_socket_t socket, int events)
{
    int count;
    curl_multi_socket_action(transfers->multi, socket, events, &count);
    for (const CURLMsg *message; (message = curl_multi_info_read(transfers->multi, &count));)
        transfers->done(transfers, message->easy_handle, message->data.result);
}

static void on_ready(struct ev_loop *loop, ev_io *watcher, int events)
{
    (void)loop;
    act(watcher->data, watcher->fd,
        (events & EV_READ ? CURL_CSELECT_IN : 0) | (events & EV_WRITE ? CURL_CSELECT_OUT : 0));
}

static void on_timer(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop, (void)events;
    act(timer->data, CURL_SOCKET_TIMEOUT, 0);
}

static int watch_socket(CURL *easy, curl_socket_t socket, int what, void *context, void *assigned)
{
    (void)easy;
    struct transfers *transfers = context;
    ev_io *watcher = assigned;
    if (watcher)
        ev_io_stop(transfers->loop, watcher);
    if (what == CURL_POLL_REMOVE) {
        free(watcher);
        return 0;
    }
    if (!watcher) {
        watcher = mem_alloc(sizeof *watcher);
        curl_multi_assign(transfers->multi, socket, watcher);
    }
    int events = (what & CURL_POLL_IN ? EV_READ : 0) | (what & CURL_POLL_OUT ? EV_WRITE : 0);
    ev_io_init(watcher, on_ready, socket, events);
    watcher->data = transfers;
    ev_io_start(transfers->loop, watcher);
    return 0;
}

static int set_timer(CURLM *multi, long wait_ms, void *context)
{
    (void)multi;
    struct transfers *transfers = context;
    ev_timer_stop(transfers->loop, &transfers->timer);
    if (wait_ms >= 0) {
        ev_timer_set(&transfers->timer, (double)wait_ms / 1000, 0);
        ev_timer_start(transfers->loop, &transfers->timer);
    }
    return 0;
}

void transfers_init(struct transfers *transfers, long connections)
{
    REQUIRE(curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK);
    ev_init(&transfers->timer, on_timer);
    transfers->timer.data = transfers;
    CURLM *multi = transfers->multi = curl_multi_init();
    REQUIRE(multi);
    curl_multi_setopt(multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(multi, CURLMOPT_SOCKETDATA, transfers);
    curl_multi_setopt(multi, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(multi, CURLMOPT_TIMERDATA, transfers);
    curl_multi_setopt(multi, CURLMOPT_MAXCONNECTS, connections);
}

void transfers_fini(struct transfers *transfers)
{
    curl_multi_cleanup(transfers->multi);
    ev_timer_stop(transfers->loop, &transfers->timer);
    curl_global_cleanup();
}
