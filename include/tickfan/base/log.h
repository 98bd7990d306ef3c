/* One line per event on stderr, from any thread. Control characters are escaped, and a line that
 * stderr cannot take at once is dropped and counted, so a full pipe never stalls a loop. */
#pragma once

#include "tickfan/base/core.h"

enum log_level {
    LOG_LEVEL_DEBUG,
    LOG_LEVEL_INFO,
    LOG_LEVEL_WARN,
    LOG_LEVEL_ERROR,
};

enum log_format {
    LOG_FORMAT_TEXT,
    LOG_FORMAT_JSON,
};

/* State of one repeating complaint, for one thread. Starts as all zeros. */
struct log_limit {
    int64_t window_end_ms;
    unsigned written;
    uint64_t suppressed;
};

void log_configure(enum log_level level, enum log_format format);
PRINTF_LIKE(2, 3) void log_write(enum log_level level, const char *format, ...);
/* At most five lines in ten seconds; the next line written says how many were left out. */
PRINTF_LIKE(3, 4)
void log_limited(struct log_limit *limit, enum log_level level, const char *format, ...);

#define log_debug(...) log_write(LOG_LEVEL_DEBUG, __VA_ARGS__)
#define log_info(...) log_write(LOG_LEVEL_INFO, __VA_ARGS__)
#define log_warn(...) log_write(LOG_LEVEL_WARN, __VA_ARGS__)
#define log_error(...) log_write(LOG_LEVEL_ERROR, __VA_ARGS__)
