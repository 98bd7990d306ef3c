/* Listening sockets: bound here, or passed in by systemd. */
#pragma once

#include <sys/stat.h>

#include "tickfan/base/error.h"

/* Also the order of passed sockets that carry neither name. */
enum listener_role {
    LISTENER_PUBLIC,
    LISTENER_ADMIN,
};

struct listener {
    int fd;
    bool is_unix;
    bool inherited;
    struct stat file; /* of a Unix socket that was bound here */
    char address[128];
};

MUST_USE bool listener_open(struct listener *listener, enum listener_role role, const char *address,
                            struct error *error);
void listener_close(struct listener *listener);
/* How long TCP may go on sending to a peer that acknowledges nothing. For later connections. */
void listener_set_send_timeout(const struct listener *listener, int64_t timeout_ms);
/* A non-blocking socket, or -1 with errno. */
int listener_accept(const struct listener *listener);
