#include "tickfan/base/number.h"

#include <endian.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    TRIED_DECIMALS_MAX = 10
};

/* The eight digits of a number below 10^8, a byte each, the first lowest. Each step splits all the
 * parts in two at once, dividing by a multiplication. */
static uint64_t spread_digits(uint64_t number)
{
    uint64_t fours = number / 10000 | number % 10000 << 32;
    uint64_t hundreds = fours * 10486 >> 20 & UINT64_C(0x7f0000007f);
    uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
    uint64_t tens = twos * 103 >> 10 & UINT64_C(0x000f000f000f000f);
    return tens | (twos - tens * 10) << 8;
}

/* `digits` with a point before the last `decimals` of them, of which there are at most 15. */
static void add_fixed(struct buf *out, uint64_t digits, size_t decimals)
{
    enum {
        DIGITS_MAX = 24
    };
    char text[2 * DIGITS_MAX];
    size_t start = DIGITS_MAX;
    uint64_t eight;
    do {
        eight = spread_digits(digits % 100000000);
        digits /= 100000000;
        start -= sizeof eight;
        memcpy(text + start, &(uint64_t){htole64(eight + UINT64_MAX / 255 * '0')}, sizeof eight);
    } while (digits || start + decimals >= DIGITS_MAX);
    size_t point = DIGITS_MAX - decimals;
    start = MIN(start + (size_t)__builtin_ctzll(eight | UINT64_C(1) << 56) / 8, point - 1);
    /* Copies of a fixed size need no call. */
    char *next = buf_reserve(out, sizeof text);
    memcpy(next, text + start, DIGITS_MAX);
    next[point - start] = '.';
    memcpy(next + point - start + 1, text + point, 16);
    out->len += DIGITS_MAX - start + (decimals > 0);
}

void number_add_uint(struct buf *out, uint64_t value)
{
    add_fixed(out, value, 0);
}

void number_add_int(struct buf *out, int64_t value)
{
    if (value < 0)
        buf_add_char(out, '-');
    add_fixed(out, value < 0 ? 0 - (uint64_t)value : (uint64_t)value, 0);
}

void number_add_double(struct buf *out, double value)
{
    if (value < 0)
        buf_add_char(out, '-');
    value = fabs(value);
    /* Prices have few decimals, and trying each count is twenty times faster than printf. */
    for (size_t decimals = 0; decimals <= TRIED_DECIMALS_MAX; decimals++) {
        double scaled = value * number_power_of_ten(decimals);
        if (scaled >= 1e15)
            break;
        uint64_t digits = (uint64_t)llrint(scaled);
        if ((double)digits / number_power_of_ten(decimals) == value) {
            add_fixed(out, digits, decimals);
            return;
        }
    }
    char text[32];
    for (int precision = isnormal(value) ? 15 : 1; precision <= 17; precision++) {
        snprintf(text, sizeof text, "%.*g", precision, value);
        if (strtod(text, NULL) == value)
            break;
    }
    buf_add_text(out, text);
}

double number_widen(float value)
{
    /* From 2^24 on, the shortest text may end in zeros before the point. */
    bool small = fabsf(value) < 0x1p24F;
    for (size_t decimals = 0; small && decimals <= TRIED_DECIMALS_MAX; decimals++) {
        double candidate =
            rint(value * number_power_of_ten(decimals)) / number_power_of_ten(decimals);
        if ((float)candidate == value)
            return candidate;
    }
    char text[32];
    for (int precision = 1; precision <= 9; precision++) {
        snprintf(text, sizeof text, "%.*g", precision, (double)value);
        if (strtof(text, NULL) == value)
            break;
    }
    return strtod(text, NULL);
}

double number_to_15_digits(double value)
{
    if (value == 0 || !isfinite(value))
        return value;
    int decimals = 14 - (int)floor(log10(fabs(value)));
    if (decimals >= 0 && decimals <= 22) {
        double scale = pow(10, decimals);
        return round(value * scale) / scale;
    }
    char text[32];
    snprintf(text, sizeof text, "%.15g", value);
    return strtod(text, NULL);
}

double number_round(double value, int decimals)
{
    double scale = pow(10, decimals);
    double scaled = value * scale;
    if (!(fabs(scaled) < 1e15))
        return value;
    return round(fabs(scaled) < 1e14 ? number_to_15_digits(scaled) : scaled) / scale;
}

bool number_parse_uint(struct slice text, uint64_t *value)
{
    *value = 0;
    for (size_t i = 0; i < text.len; i++) {
        unsigned digit = (unsigned)(text.ptr[i] - '0');
        if (digit > 9 || __builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, digit, value))
            return false;
    }
    return text.len > 0;
}

bool number_parse_double(struct slice text, double *value)
{
    char copy[128];
    if (text.len == 0 || text.len >= sizeof copy)
        return false;
    memcpy(copy, text.ptr, text.len);
    copy[text.len] = '\0';
    char *end;
    *value = strtod(copy, &end);
    /* strtod alone would also take hex, "nan" and leading spaces. */
    return strspn(copy, "0123456789+-.eE") == text.len && *end == '\0' && isfinite(*value);
}

bool number_parse_exact(struct slice text, long double *value)
{
    /* Most text that is no number shows it at once. */
    if (text.len == 0 || (unsigned char)text.ptr[0] > '9')
        return false;
    text = slice_trim(text);
    bool negative = slice_starts_with(text, SLICE("-"));
    uint64_t whole;
    double real;
    if (number_parse_uint(slice_skip(text, negative), &whole))
        *value = negative ? -(long double)whole : (long double)whole;
    else if (number_parse_double(text, &real))
        *value = real;
    else
        return false;
    return true;
}

struct unit {
    const char *name;
    double factor;
};

static bool parse_with_unit(struct slice text, const struct unit *units, int64_t *result)
{
    text = slice_trim(text);
    size_t digits = 0;
    while (digits < text.len &&
           (text.ptr[digits] == '.' || (text.ptr[digits] >= '0' && text.ptr[digits] <= '9')))
        digits++;
    double amount;
    if (!number_parse_double((struct slice){text.ptr, digits}, &amount))
        return false;
    struct slice name = slice_trim(slice_skip(text, digits));
    for (; units->name; units++) {
        if (slice_is_nocase(name, units->name) && amount * units->factor < 1e15) {
            *result = llround(amount * units->factor);
            return true;
        }
    }
    return false;
}

bool number_parse_duration(struct slice text, int64_t *ms)
{
    static const struct unit units[] = {{"ms", 1},    {"s", 1e3},    {"m", 6e4}, {"min", 6e4},
                                        {"h", 3.6e6}, {"d", 8.64e7}, {NULL, 0}};
    return parse_with_unit(text, units, ms);
}

bool number_parse_size(struct slice text, int64_t *bytes)
{
    static const struct unit units[] = {
        {"B", 1}, {"KB", 0x1p10}, {"MB", 0x1p20}, {"GB", 0x1p30}, {NULL, 0}};
    return parse_with_unit(text, units, bytes);
}
