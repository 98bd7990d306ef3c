/* The least that a server can do: one send() of ready-made bytes to each client per interval,
 * with the clients spread over ticks of 10 ms.
 *
 *     bench_floor address=PORT|PATH frame_bytes=N [interval_ms=100] */
#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>

#include "tickfan/base/clock.h"
#include "tool.h"

enum {
    TICK_US = 10000
};

struct sockets {
    int *fds;
    size_t count;
    size_t capacity;
};

static int listen_on(const char *text)
{
    struct tool_address address = tool_address(text);
    int fd = socket(address.storage.ss_family, SOCK_STREAM | SOCK_NONBLOCK, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address.storage, address.size) != 0 ||
        listen(fd, SOMAXCONN) != 0)
        tool_fail("cannot listen on %s: %s", text, strerror(errno));
    /* Accepted sockets inherit it. */
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return fd;
}

static void accept_all(int listener, struct sockets *clients)
{
    struct slice head = SLICE("HTTP/1.1 200 OK\r\n\r\nevent: hello\ndata: {}\n\n");
    for (int fd; (fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK)) >= 0;) {
        send(fd, head.ptr, head.len, MSG_NOSIGNAL);
        clients->fds = mem_grow(clients->fds, clients->count, &clients->capacity, sizeof(int));
        clients->fds[clients->count++] = fd;
    }
}

int main(int argc, char **argv)
{
    tool_init(argc, argv);
    size_t phases = (size_t)MAX(1, tool_number("interval_ms", 100) * 1000 / TICK_US);
    int filler = (int)tool_number("frame_bytes", 1000) - (int)strlen("data: \n\n");
    struct buf frame = {0};
    buf_printf(&frame, "data: %0*d\n\n", filler, 0);
    int listener = listen_on(tool_text("address", NULL));
    struct sockets clients = {0};
    tool_answer("{}");
    int64_t next_us = clock_steady_us();
    for (size_t tick = 0;; tick++) {
        accept_all(listener, &clients);
        for (size_t i = tick % phases; i < clients.count; i += phases)
            send(clients.fds[i], frame.ptr, frame.len, MSG_NOSIGNAL);
        tool_sleep_until(next_us += TICK_US);
    }
}
