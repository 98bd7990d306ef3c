#include "tickfan/base/clock.h"

#include <time.h>

static int64_t read_us(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (int64_t)time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

struct moment clock_now(void)
{
    return (struct moment){clock_steady_us(), read_us(CLOCK_REALTIME) / 1000};
}

int64_t clock_steady_us(void)
{
    return read_us(CLOCK_MONOTONIC);
}

int64_t clock_steady_ms(void)
{
    return clock_steady_us() / 1000;
}
