/* What the benchmark's programs share. Each takes NAME=VALUE arguments; those that keep running
 * take one command a line on stdin and answer each with one line of JSON. */
#pragma once

#include <sys/socket.h>

#include "tickfan/base/buf.h"

enum {
    TOOL_LIFETIME_S = 300,
    /* An update carries its creation time in `volume`, as steady microseconds modulo this. */
    STAMP_PERIOD_US = 1000000000,
};

struct tool_command {
    char name[32];
    long argument;
};

struct tool_address {
    struct sockaddr_storage storage;
    socklen_t size;
};

/* Also makes sure that the program ends by itself after TOOL_LIFETIME_S. */
void tool_init(int argc, char **argv);
/* A NULL fallback makes the argument required. */
const char *tool_text(const char *name, const char *fallback);
long tool_number(const char *name, long fallback);
PRINTF_LIKE(1, 2) _Noreturn void tool_fail(const char *format, ...);

/* Never waits. Ends the program when stdin closes. */
bool tool_next_command(struct tool_command *command);
PRINTF_LIKE(1, 2) void tool_answer(const char *format, ...);
void tool_sleep_until(int64_t steady_us);

/* A loopback port, or the path of a Unix socket. */
struct tool_address tool_address(const char *text);
/* A blocking socket. */
int tool_connect(const char *address);
void tool_add_redis_publish(struct buf *out, struct slice channel, struct slice message);
