/* The bytes are varints: the length of a run, and then by turns a difference and another run. */
#include "tickfan/base/packing.h"

#include <math.h>

#include "tickfan/base/number.h"

enum {
    VARINT_BYTES_MAX = 10,
    USUAL_DECIMALS = 2,
    NOT_DECIMAL = -1,
};

static void add_varint(struct buf *out, uint64_t value)
{
    uint8_t *bytes = (uint8_t *)buf_reserve(out, VARINT_BYTES_MAX);
    size_t count = 0;
    for (; value > 127; value >>= 7)
        bytes[count++] = (uint8_t)(value | 128);
    bytes[count] = (uint8_t)value;
    out->len += count + 1;
}

static uint64_t take_varint(struct packing *packing)
{
    uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
        uint8_t byte = *packing->in++;
        value |= (uint64_t)(byte & 127) << shift;
        if (byte < 128)
            return value;
    }
}

struct packing packing_begin(struct buf *out)
{
    out->len = 0;
    return (struct packing){out};
}

struct slice packing_end(struct packing *packing)
{
    add_varint(packing->out, packing->run);
    return buf_slice(packing->out);
}

struct packing packing_open(const void *bytes)
{
    struct packing packing = {.in = bytes};
    packing.run = take_varint(&packing);
    return packing;
}

/* The sign goes to the lowest bit, so that a small difference is short either way. */
int64_t packing_unexpected(struct packing *packing, int64_t value, int64_t expected)
{
    if (packing->out) {
        uint64_t difference = (uint64_t)value - (uint64_t)expected;
        add_varint(packing->out, packing->run);
        add_varint(packing->out, difference << 1 ^ (0 - (difference >> 63)));
        packing->run = 0;
        return value;
    }
    uint64_t difference = take_varint(packing);
    packing->run = take_varint(packing);
    return (int64_t)((uint64_t)expected + (difference >> 1 ^ (0 - (difference & 1))));
}

static int64_t bits_of(double value)
{
    int64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* Whether the digits give the value back, bit for bit. */
static bool has_decimals(double value, int64_t decimals, int64_t *digits)
{
    double scaled = value * number_power_of_ten((size_t)decimals);
    *digits = fabs(scaled) < 1e15 ? llrint(scaled) : 0;
    return bits_of((double)*digits / number_power_of_ten((size_t)decimals)) == bits_of(value);
}

static int64_t count_decimals(double value)
{
    int64_t digits;
    for (int64_t decimals = USUAL_DECIMALS; decimals <= NUMBER_DECIMALS_MAX; decimals++)
        if (has_decimals(value, decimals, &digits))
            return decimals;
    return NOT_DECIMAL;
}

double packing_real(struct packing *packing, double value, double expected)
{
    int64_t decimals =
        packing_number(packing, packing->out ? count_decimals(value) : 0, USUAL_DECIMALS);
    if (decimals == NOT_DECIMAL) {
        int64_t bits = packing_number(packing, bits_of(value), bits_of(expected));
        memcpy(&value, &bits, sizeof value);
        return value;
    }
    int64_t digits[2];
    has_decimals(value, decimals, &digits[0]);
    has_decimals(expected, decimals, &digits[1]);
    return (double)packing_number(packing, digits[0], digits[1]) /
           number_power_of_ten((size_t)decimals);
}

void *packing_pointer(struct packing *packing, void *value)
{
    uintptr_t address = (uintptr_t)packing_number(packing, (int64_t)(uintptr_t)value, 0);
    memcpy(&value, &address, sizeof value);
    return value;
}
