/* The time. Code without I/O is handed a `struct moment` and never calls clock_now. */
#pragma once

#include "tickfan/base/core.h"

struct moment {
    int64_t steady_us; /* never steps: for every delay and deadline */
    int64_t unix_ms;   /* may step: only for what is shown or compared with outside times */
};

struct moment clock_now(void);
int64_t clock_steady_us(void);
int64_t clock_steady_ms(void);
