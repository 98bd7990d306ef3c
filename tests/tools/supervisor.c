/* Plays systemd's part: supervisor SOCKET NOTIFY_SOCKET COMMAND...
 *
 * Holds a listening Unix socket, starts COMMAND with it for each byte on stdin, and prints
 * "started PID" and every notification. Ends with stdin. */
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tickfan/base/core.h"

static int bind_path(const char *path, int type)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    int fd = socket(AF_UNIX, type, 0);
    REQUIRE(fd >= 0 && bind(fd, (struct sockaddr *)&address, sizeof address) == 0);
    return fd;
}

static void become(char **command, int listener)
{
    char pid[16];
    snprintf(pid, sizeof pid, "%d", getpid());
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(listener, 3);
    setenv("LISTEN_PID", pid, 1);
    setenv("LISTEN_FDS", "1", 1);
    setenv("WATCHDOG_USEC", "300000", 1);
    printf("started %s\n", pid);
    execv(command[0], command);
    _exit(127);
}

int main(int argc, char **argv)
{
    REQUIRE(argc > 3);
    int listener = bind_path(argv[1], SOCK_STREAM);
    struct pollfd inputs[] = {{STDIN_FILENO, POLLIN}, {bind_path(argv[2], SOCK_DGRAM), POLLIN}};
    char text[256];
    REQUIRE(listen(listener, 64) == 0);
    setenv("NOTIFY_SOCKET", argv[2], 1);
    setlinebuf(stdout);
    while (poll(inputs, COUNT_OF(inputs), 20) >= 0) {
        int status;
        if (waitpid(-1, &status, WNOHANG) > 0)
            printf("ended %d\n", status);
        if (inputs[1].revents)
            printf("%.*s\n", (int)read(inputs[1].fd, text, sizeof text), text);
        if (inputs[0].revents && read(STDIN_FILENO, text, 1) != 1)
            break;
        if (inputs[0].revents && fork() == 0)
            become(argv + 3, listener);
    }
    return 0;
}
