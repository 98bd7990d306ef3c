#include "process.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "tickfan/base/clock.h"
#include "tickfan/base/number.h"

enum {
    DESCRIPTORS_MAX = 1024 * 1024
};

size_t process_raise_descriptor_limit(void)
{
    struct rlimit limit;
    REQUIRE(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    struct rlimit raised = {MIN(limit.rlim_max, DESCRIPTORS_MAX), limit.rlim_max};
    return (size_t)(setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : limit.rlim_cur);
}

void process_metrics_init(struct process_metrics *cells, struct metrics *metrics)
{
    *cells = (struct process_metrics){
        .cpu = metrics_cell(metrics, METRIC_PROCESS_CPU, NULL, NULL),
        .resident = metrics_cell(metrics, METRIC_PROCESS_RESIDENT, NULL, NULL),
        .virtual_size = metrics_cell(metrics, METRIC_PROCESS_VIRTUAL, NULL, NULL),
        .open_fds = metrics_cell(metrics, METRIC_PROCESS_OPEN_FDS, NULL, NULL),
        .max_fds = metrics_cell(metrics, METRIC_PROCESS_MAX_FDS, NULL, NULL),
    };
    metric_set(metrics_cell(metrics, METRIC_PROCESS_START, NULL, NULL),
               (double)clock_now().unix_ms / 1e3);
    metric_set(metrics_cell(metrics, METRIC_BUILD_INFO, TICKFAN_VERSION, NULL), 1);
}

static void update_memory(const struct process_metrics *cells)
{
    char text[128];
    int fd = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    ssize_t length = read(fd, text, sizeof text);
    close(fd);
    struct slice rest = {text, (size_t)MAX(length, 0)};
    struct metric *columns[] = {cells->virtual_size, cells->resident};
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        uint64_t pages;
        if (number_parse_uint(slice_cut(&rest, ' '), &pages))
            metric_set(columns[i], (double)pages * (double)sysconf(_SC_PAGESIZE));
    }
}

static void update_descriptors(const struct process_metrics *cells)
{
    /* From Linux 6.2 the folder's size is the count, which spares a walk over every client. */
    struct stat folder;
    if (stat("/proc/self/fd", &folder) == 0 && folder.st_size > 0) {
        metric_set(cells->open_fds, (double)folder.st_size);
        return;
    }
    DIR *entries = opendir("/proc/self/fd");
    if (!entries)
        return;
    long count = -3; /* ".", ".." and the walk's own */
    while (readdir(entries))
        count++;
    closedir(entries);
    metric_set(cells->open_fds, (double)count);
}

void process_metrics_update(const struct process_metrics *cells)
{
    struct timespec cpu;
    struct rlimit limit;
    if (clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu) == 0)
        metric_set(cells->cpu, (double)cpu.tv_sec + (double)cpu.tv_nsec / 1e9);
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        metric_set(cells->max_fds, (double)limit.rlim_cur);
    update_memory(cells);
    update_descriptors(cells);
}
