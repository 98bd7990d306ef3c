/* Numbers in few bytes, where most can be foreseen from those before them. One that is as expected
 * takes no room, and any other only its difference.
 *
 * One function describes a layout, and serves both to pack and to unpack. Each call is given the
 * value, and returns it; while unpacking, what it is given is ignored. The bytes never leave the
 * process, so they are trusted. */
#pragma once

#include "tickfan/base/buf.h"

struct packing {
    struct buf *out; /* NULL while unpacking */
    const uint8_t *in;
    uint64_t run; /* of expected numbers: since the last other one, or until the next */
};

/* Writes over what `out` held. */
struct packing packing_begin(struct buf *out);
struct slice packing_end(struct packing *packing);
struct packing packing_open(const void *bytes);

int64_t packing_unexpected(struct packing *packing, int64_t value, int64_t expected);

static inline int64_t packing_number(struct packing *packing, int64_t value, int64_t expected)
{
    if (packing->out ? value != expected : packing->run == 0)
        return packing_unexpected(packing, value, expected);
    packing->run += packing->out ? 1 : UINT64_MAX;
    return expected;
}

/* Any bits come back, and a price near the expected one is short. */
double packing_real(struct packing *packing, double value, double expected);
/* NULL is expected. */
void *packing_pointer(struct packing *packing, void *value);
