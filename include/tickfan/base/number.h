/* Numbers to and from text. */
#pragma once

#include "tickfan/base/buf.h"

enum {
    NUMBER_DECIMALS_MAX = 15, /* that `round` takes */
};

/* Exact, up to NUMBER_DECIMALS_MAX. */
static inline double number_power_of_ten(size_t exponent)
{
    static const double powers[NUMBER_DECIMALS_MAX + 1] = {
        1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    return powers[exponent];
}

void number_add_uint(struct buf *out, uint64_t value);
void number_add_int(struct buf *out, int64_t value);
/* The shortest text that reads back as `value`, which must be finite. */
void number_add_double(struct buf *out, double value);
/* The double nearest to the float's shortest text: 674.68f gives 674.68, not 674.679992... */
double number_widen(float value);
/* A double holds 15 digits for certain, so keeping only those drops the error of a product. */
double number_to_15_digits(double value);
/* Halves go away from zero, judged by the decimal digits: 1.005 gives 1.01. */
double number_round(double value, int decimals);

/* Each takes the whole text or fails: digits only; a finite decimal with optional exponent. */
MUST_USE bool number_parse_uint(struct slice text, uint64_t *value);
MUST_USE bool number_parse_double(struct slice text, double *value);
/* The same with spaces around it allowed, and with no rounding of a 64-bit integer. */
MUST_USE bool number_parse_exact(struct slice text, long double *value);
/* A number and a unit (ms, s, m, h, d; B, KB, MB, GB), in any letter case, spaced or not. */
MUST_USE bool number_parse_duration(struct slice text, int64_t *ms);
MUST_USE bool number_parse_size(struct slice text, int64_t *bytes);
