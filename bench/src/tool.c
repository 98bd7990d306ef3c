#include "tool.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "tickfan/base/number.h"

static char **arguments;
static int argument_count;

void tool_init(int argc, char **argv)
{
    arguments = argv;
    argument_count = argc;
    alarm(TOOL_LIFETIME_S);
    /* Unbuffered, so that poll() tells the truth about waiting commands. */
    setvbuf(stdin, NULL, _IONBF, 0);
}

const char *tool_text(const char *name, const char *fallback)
{
    for (int i = 1; i < argument_count; i++) {
        struct slice rest = slice_of(arguments[i]);
        if (slice_is(slice_cut(&rest, '='), name) && rest.len > 0)
            return rest.ptr;
    }
    if (!fallback)
        tool_fail("%s=VALUE is required", name);
    return fallback;
}

static long parse_number(struct slice text)
{
    uint64_t value = 0;
    if (!number_parse_uint(text, &value))
        tool_fail("'%.*s' is not a whole number", SLICE_ARG(text));
    return (long)value;
}

long tool_number(const char *name, long fallback)
{
    const char *text = tool_text(name, "");
    return *text ? parse_number(slice_of(text)) : fallback;
}

void tool_fail(const char *format, ...)
{
    va_list list;
    va_start(list, format);
    fprintf(stderr, "%s: ", program_invocation_short_name);
    vfprintf(stderr, format, list);
    fputc('\n', stderr);
    va_end(list);
    exit(1);
}

bool tool_next_command(struct tool_command *command)
{
    struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
    char line[64];
    if (poll(&input, 1, 0) <= 0)
        return false;
    if (!fgets(line, sizeof line, stdin))
        exit(0);
    struct slice rest = slice_trim(slice_of(line));
    struct slice name = slice_cut(&rest, ' ');
    snprintf(command->name, sizeof command->name, "%.*s", SLICE_ARG(name));
    command->argument = rest.len > 0 ? parse_number(rest) : 0;
    return true;
}

void tool_answer(const char *format, ...)
{
    va_list list;
    va_start(list, format);
    vprintf(format, list);
    va_end(list);
    putchar('\n');
    fflush(stdout);
}

void tool_sleep_until(int64_t steady_us)
{
    struct timespec until = {steady_us / 1000000, steady_us % 1000000 * 1000};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

struct tool_address tool_address(const char *text)
{
    struct tool_address address = {0};
    if (text[0] == '/') {
        struct sockaddr_un local = {.sun_family = AF_UNIX};
        snprintf(local.sun_path, sizeof local.sun_path, "%s", text);
        memcpy(&address.storage, &local, address.size = sizeof local);
    } else {
        struct sockaddr_in loopback = {.sin_family = AF_INET,
                                       .sin_port = htons((uint16_t)parse_number(slice_of(text))),
                                       .sin_addr = {htonl(INADDR_LOOPBACK)}};
        memcpy(&address.storage, &loopback, address.size = sizeof loopback);
    }
    return address;
}

int tool_connect(const char *address)
{
    struct tool_address peer = tool_address(address);
    int fd = socket(peer.storage.ss_family, SOCK_STREAM, 0);
    if (fd < 0 || connect(fd, (struct sockaddr *)&peer.storage, peer.size) != 0)
        tool_fail("cannot connect to %s: %s", address, strerror(errno));
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return fd;
}

static void add_redis_string(struct buf *out, struct slice text)
{
    buf_add_char(out, '$');
    number_add_uint(out, text.len);
    buf_add_text(out, "\r\n");
    buf_add(out, text);
    buf_add_text(out, "\r\n");
}

void tool_add_redis_publish(struct buf *out, struct slice channel, struct slice message)
{
    buf_add_text(out, "*3\r\n$7\r\nPUBLISH\r\n");
    add_redis_string(out, channel);
    add_redis_string(out, message);
}
