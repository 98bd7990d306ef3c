/* libcurl's multi interface on a libev loop. */
#pragma once

#include <curl/curl.h>
#include <ev.h>

struct transfers {
    CURLM *multi; /* add and remove handles directly */
    struct ev_loop *loop;
    ev_timer timer;
    /* The handle is still in `multi`. */
    void (*done)(struct transfers *transfers, CURL *easy, CURLcode code);
};

/* Set `loop` and `done` first. */
void transfers_init(struct transfers *transfers, long connections);
void transfers_fini(struct transfers *transfers);
