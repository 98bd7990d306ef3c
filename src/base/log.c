#include "tickfan/base/log.h"

#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "tickfan/base/clock.h"
#include "tickfan/base/text.h"

enum {
    /* Even escaped sixfold a line fits PIPE_BUF, which a writable pipe takes without blocking. */
    MESSAGE_BYTES_MAX = 640,
    LIMIT_LINES = 5,
    LIMIT_WINDOW_MS = 10000,
};

static _Atomic enum log_level threshold = LOG_LEVEL_INFO;
static _Atomic enum log_format line_format = LOG_FORMAT_TEXT;
static pthread_mutex_t stderr_lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t lines_lost;

void log_configure(enum log_level level, enum log_format format)
{
    threshold = level;
    line_format = format;
}

/* JSON's escapes for what could forge a line or drive a terminal, but plain quotes. */
static void add_readable(struct buf *line, const char *message)
{
    struct buf quoted = {0};
    text_add_json(&quoted, slice_of(message));
    for (size_t i = 1; i + 1 < quoted.len; i++) {
        if (quoted.ptr[i] == '\\' && quoted.ptr[i + 1] != 'u')
            i++;
        buf_add_char(line, quoted.ptr[i]);
    }
    buf_fini(&quoted);
}

static void add_line(struct buf *line, enum log_level level, const char *message)
{
    static const char *const names[] = {"debug", "info", "warn", "error"};
    int64_t now_ms = clock_now().unix_ms;
    time_t seconds = (time_t)(now_ms / 1000);
    struct tm parts;
    char date[32];
    strftime(date, sizeof date, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts));
    if (line_format == LOG_FORMAT_JSON) {
        buf_printf(line, "{\"time\":\"%s.%03dZ\",\"level\":\"%s\",\"message\":", date,
                   (int)(now_ms % 1000), names[level]);
        text_add_json(line, slice_of(message));
        buf_add_char(line, '}');
    } else {
        buf_printf(line, "%s.%03dZ %-5s ", date, (int)(now_ms % 1000), names[level]);
        add_readable(line, message);
    }
    buf_add_char(line, '\n');
}

static bool try_line(enum log_level level, const char *message)
{
    struct pollfd output = {.fd = STDERR_FILENO, .events = POLLOUT};
    if (poll(&output, 1, 0) != 1 || output.revents != POLLOUT)
        return false;
    struct buf line = {0};
    add_line(&line, level, message);
    bool written = write(STDERR_FILENO, line.ptr, line.len) > 0;
    buf_fini(&line);
    return written;
}

PRINTF_LIKE(3, 0)
static void emit(enum log_level level, uint64_t suppressed, const char *format, va_list arguments)
{
    char message[MESSAGE_BYTES_MAX];
    vsnprintf(message, sizeof message - 48, format, arguments);
    if (suppressed)
        snprintf(message + strlen(message), 48, " (and %" PRIu64 " more like it)", suppressed);
    pthread_mutex_lock(&stderr_lock);
    if (lines_lost) {
        char note[80];
        snprintf(note, sizeof note, "%" PRIu64 " log lines were lost: stderr was full", lines_lost);
        if (try_line(LOG_LEVEL_WARN, note))
            lines_lost = 0;
    }
    lines_lost += !try_line(level, message);
    pthread_mutex_unlock(&stderr_lock);
}

void log_write(enum log_level level, const char *format, ...)
{
    if (level < threshold)
        return;
    va_list arguments;
    va_start(arguments, format);
    emit(level, 0, format, arguments);
    va_end(arguments);
}

void log_limited(struct log_limit *limit, enum log_level level, const char *format, ...)
{
    if (level < threshold)
        return;
    int64_t now_ms = clock_steady_ms();
    if (now_ms >= limit->window_end_ms) {
        limit->window_end_ms = now_ms + LIMIT_WINDOW_MS;
        limit->written = 0;
    }
    if (limit->written == LIMIT_LINES) {
        limit->suppressed++;
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    emit(level, limit->suppressed, format, arguments);
    va_end(arguments);
    limit->written++;
    limit->suppressed = 0;
}
