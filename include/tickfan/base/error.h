/* Why something failed, in words for the user. */
#pragma once

#include "tickfan/base/core.h"

struct error {
    int line; /* of the config file; 0 when no line is at fault */
    char text[1024];
};

/* Both return false, so that a check can end with `return error_set(...)`. */
PRINTF_LIKE(2, 3) bool error_set(struct error *error, const char *format, ...);
PRINTF_LIKE(3, 4) bool error_at(struct error *error, int line, const char *format, ...);
