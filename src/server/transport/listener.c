#include "listener.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/un.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#include "address.h"

enum {
    /* What the kernel may hold unsent. Any more backlog stays with us, where it is conflated. */
    UNSENT_BYTES_MAX = 16 * 1024,
    BACKLOG = 65535, /* the kernel lowers it to net.core.somaxconn */
    SOCKET_FLAGS = SOCK_NONBLOCK | SOCK_CLOEXEC,
};

static const char *const role_names[] = {"listen", "admin"};

static void set_option(int fd, int level, int name, int value)
{
    setsockopt(fd, level, name, &value, sizeof value);
}

static int find_inherited(enum listener_role role)
{
    char **names = NULL;
    int count = sd_listen_fds_with_names(0, &names);
    int found = (int)role < count ? (int)role : -1;
    if (found >= 0 && strcmp(names[found], role_names[!role]) == 0)
        found = -1;
    for (int i = count - 1; i >= 0; i--) {
        if (strcmp(names[i], role_names[role]) == 0)
            found = i;
        free(names[i]);
    }
    free(names);
    return found < 0 ? -1 : SD_LISTEN_FDS_START + found;
}

/* Returns -1 with errno on failure. */
static int bind_socket(const struct sockaddr *address, socklen_t length)
{
    int fd = socket(address->sa_family, SOCK_STREAM | SOCKET_FLAGS, 0);
    if (fd < 0)
        return -1;
    set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
    if (bind(fd, address, length) == 0 && listen(fd, BACKLOG) == 0)
        return fd;
    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

/* A socket file outlives a process that was killed. */
static void remove_if_stale(const struct sockaddr_un *address)
{
    struct stat file;
    if (lstat(address->sun_path, &file) != 0 || !S_ISSOCK(file.st_mode))
        return;
    int probe = socket(AF_UNIX, SOCK_STREAM | SOCKET_FLAGS, 0);
    if (probe < 0)
        return;
    if (connect(probe, (const struct sockaddr *)address, sizeof *address) != 0 &&
        errno == ECONNREFUSED)
        unlink(address->sun_path);
    close(probe);
}

static const char *advise(int cause, const char *path)
{
    struct stat file;
    if (cause == EADDRINUSE && path && lstat(path, &file) == 0 && !S_ISSOCK(file.st_mode))
        return "a file that is not a socket is in the way; move it";
    if (cause == EADDRINUSE)
        return "the address is already in use; stop the program that has it";
    if (cause == EADDRNOTAVAIL)
        return "this machine has no such address; use one of its own";
    if (cause == ENOENT)
        return "its folder does not exist; create it";
    if (cause == EACCES)
        return path ? "permission denied; make its folder writable"
                    : "permission denied; use a port above 1023";
    return strerror(cause);
}

/* Each of these returns NULL, or what is wrong. */
static const char *bind_unix(struct listener *listener, const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    remove_if_stale(&address);
    listener->fd = bind_socket((const struct sockaddr *)&address, sizeof address);
    /* As open as a loopback port, since a proxy runs as another user. Its folder can narrow that.
     */
    if (listener->fd < 0 || chmod(path, 0666) != 0 || stat(path, &listener->file) != 0)
        return advise(errno, path);
    return NULL;
}

static const char *bind_tcp(struct listener *listener, const struct listen_address *address)
{
    const struct addrinfo hints = {.ai_flags = AI_PASSIVE, .ai_socktype = SOCK_STREAM};
    struct addrinfo *found = NULL;
    if (getaddrinfo(address->host[0] ? address->host : NULL, address->port, &hints, &found) != 0)
        return "the host name does not resolve; use an address";
    /* Of a name's addresses, IPv4 is the one that every client tries. */
    const struct addrinfo *choice = found;
    while (choice->ai_family != AF_INET && choice->ai_next)
        choice = choice->ai_next;
    listener->fd = bind_socket(choice->ai_addr, choice->ai_addrlen);
    const char *problem = listener->fd < 0 ? advise(errno, NULL) : NULL;
    freeaddrinfo(found);
    return problem;
}

static void describe(struct listener *listener)
{
    struct sockaddr_storage address = {0};
    socklen_t length = sizeof address;
    char host[INET6_ADDRSTRLEN] = "?";
    char port[8] = "?";
    getsockname(listener->fd, (struct sockaddr *)&address, &length);
    listener->is_unix = address.ss_family == AF_UNIX;
    if (listener->is_unix) {
        snprintf(listener->address, sizeof listener->address, "unix:%s",
                 ((const struct sockaddr_un *)&address)->sun_path);
        return;
    }
    getnameinfo((const struct sockaddr *)&address, length, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    snprintf(listener->address, sizeof listener->address,
             address.ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
}

static bool bind_own(struct listener *listener, enum listener_role role, const char *text,
                     struct error *error)
{
    struct listen_address address;
    if (!address_parse_listen(text, &address, error))
        return false;
    const char *problem =
        address.path ? bind_unix(listener, address.path) : bind_tcp(listener, &address);
    return !problem || error_set(error, "cannot listen on %s: %s, or change `%s`", text, problem,
                                 role_names[role]);
}

static bool adopt(const struct listener *listener, enum listener_role role, struct error *error)
{
    if (sd_is_socket(listener->fd, AF_UNSPEC, SOCK_STREAM, 1) > 0 &&
        fcntl(listener->fd, F_SETFL, O_NONBLOCK) == 0)
        return true;
    return error_set(error, "the socket passed for `%s` needs ListenStream= and Accept=no",
                     role_names[role]);
}

bool listener_open(struct listener *listener, enum listener_role role, const char *address,
                   struct error *error)
{
    *listener = (struct listener){.fd = find_inherited(role)};
    listener->inherited = listener->fd >= 0;
    if (!(listener->inherited ? adopt(listener, role, error)
                              : bind_own(listener, role, address, error)))
        return false;
    describe(listener);
    if (!listener->is_unix) { /* accepted sockets inherit these */
        set_option(listener->fd, IPPROTO_TCP, TCP_NODELAY, 1);
        set_option(listener->fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, UNSENT_BYTES_MAX);
    }
    return true;
}

void listener_close(struct listener *listener)
{
    if (listener->fd < 0)
        return;
    /* A successor may have put its own socket there by now. */
    const char *path = listener->address + strlen("unix:");
    struct stat file;
    if (listener->is_unix && !listener->inherited && stat(path, &file) == 0 &&
        file.st_ino == listener->file.st_ino && file.st_dev == listener->file.st_dev)
        unlink(path);
    close(listener->fd);
    listener->fd = -1;
}

void listener_set_send_timeout(const struct listener *listener, int64_t timeout_ms)
{
    if (!listener->is_unix)
        set_option(listener->fd, IPPROTO_TCP, TCP_USER_TIMEOUT, (int)MIN(timeout_ms, INT_MAX));
}

int listener_accept(const struct listener *listener)
{
    int fd = accept4(listener->fd, NULL, NULL, SOCKET_FLAGS);
    if (fd >= 0 && listener->is_unix)
        set_option(fd, SOL_SOCKET, SO_SNDBUF, UNSENT_BYTES_MAX);
    return fd;
}
