#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "tickfan/base/number.h"
#include "tickfan/base/random.h"
#include "tickfan/base/text.h"
#include "tickfan/store/value.h"
#include "unit.h"

static void expect_json(struct value value, const char *expected)
{
    struct buf out = {0};
    value_add_json(&out, &value);
    assert_string_equal(buf_text(&out), expected);
    buf_fini(&out);
}

static void expect_double(double value, const char *expected)
{
    expect_json((struct value){VALUE_DOUBLE, .real = value}, expected);
}

static void expect_quoted(struct slice text, const char *expected)
{
    expect_json((struct value){VALUE_STRING, .text = text}, expected);
}

TEST(numbers_print_in_their_shortest_form)
{
    expect_double(189.23, "189.23");
    expect_double(-0.05, "-0.05");
    expect_double(1200, "1200");
    expect_double(-0.0, "0");
    expect_double(0.1 + 0.2, "0.30000000000000004");
    expect_double(1e21, "1e+21");
    expect_double(5e-324, "5e-324");
    expect_double(NAN, "null");
    expect_double(-INFINITY, "null");
    expect_json((struct value){VALUE_FLOAT, .single = 674.68F}, "674.68");
    expect_json((struct value){VALUE_FLOAT, .single = -71.06123F}, "-71.06123");
    expect_json((struct value){VALUE_FLOAT, .single = 1.5e10F}, "15000000000");
}

TEST(any_number_reads_back_the_same)
{
    struct random random = {1};
    struct buf out = {0};
    for (int i = 0; i < 50000; i++) {
        union {
            uint64_t bits;
            double real;
            float single;
        } any = {random_next(&random)};
        double value = i % 2 ? any.real : (double)(any.bits % 100000000) / 1000;
        if (!isfinite(value) || !isfinite(any.single))
            continue;
        out.len = 0;
        number_add_double(&out, value);
        assert_true(strtod(buf_text(&out), NULL) == value);
        assert_true((float)number_widen(any.single) == any.single);
    }
    buf_fini(&out);
}

TEST(digits_of_any_length_print_as_printf_has_them)
{
    struct random random = {1};
    struct buf out = {0};
    for (int i = 0; i < 50000; i++) {
        char expected[48];
        uint64_t whole = random_next(&random) >> i % 64;
        snprintf(expected, sizeof expected, "%" PRIu64, whole);
        out.len = 0;
        number_add_uint(&out, whole);
        assert_string_equal(buf_text(&out), expected);
        int decimals = 1 + i % 10;
        double real = (double)(whole % 10000000000000 * 10 + 7) / pow(10, decimals);
        snprintf(expected, sizeof expected, "%.*f", decimals, real);
        expect_double(real, expected);
    }
    buf_fini(&out);
}

TEST(integers_that_javascript_would_round_are_strings)
{
    expect_json((struct value){VALUE_INT, .integer = -9007199254740992}, "-9007199254740992");
    expect_json((struct value){VALUE_INT, .integer = 9007199254740993}, "\"9007199254740993\"");
    expect_json((struct value){VALUE_INT, .integer = INT64_MIN}, "\"-9223372036854775808\"");
    expect_json((struct value){VALUE_UINT, .natural = UINT64_MAX}, "\"18446744073709551615\"");
}

TEST(text_stays_on_one_line)
{
    expect_quoted(SLICE("a\"b\\c"), "\"a\\\"b\\\\c\"");
    expect_quoted(SLICE("\n\ndata: x\r\0"), "\"\\u000a\\u000adata: x\\u000d\\u0000\"");
    expect_quoted(SLICE("\xe2\x80\xa8\xe2\x80\xa9\xc2\x85"), "\"\\u2028\\u2029\\u0085\"");
    expect_quoted(SLICE("فولاد"), "\"فولاد\"");
    expect_quoted(SLICE("\xff\xd9"), "\"\\ufffd\\ufffd\"");
    assert_false(text_is_utf8(SLICE("\xed\xa0\x80")));
}

TEST(quantities_need_a_unit)
{
    int64_t result = 0;
    assert_true(number_parse_duration(SLICE(" 1.5 S "), &result));
    assert_int_equal(result, 1500);
    assert_true(number_parse_size(SLICE("4mb"), &result));
    assert_int_equal(result, 4194304);
    assert_false(number_parse_duration(SLICE("100"), &result));
    assert_false(number_parse_duration(SLICE("-1s"), &result));
    assert_false(number_parse_duration(SLICE("99999999999999999d"), &result));
}

TEST(only_plain_decimals_are_numbers)
{
    double real = 0;
    uint64_t whole = 0;
    assert_true(number_parse_double(SLICE("-1.25e2"), &real) && real == -125);
    assert_false(number_parse_double(SLICE("NAN"), &real));
    assert_false(number_parse_double(SLICE("0x10"), &real));
    assert_false(number_parse_double(SLICE("1e999"), &real));
    assert_false(number_parse_uint(SLICE("18446744073709551616"), &whole));
}

TEST(a_percent_sign_that_starts_no_escape_stays)
{
    char plain[16] = "";
    struct slice text = SLICE("%41%2f%zz%%4a%4");
    for (size_t i = 0; text.len; i++)
        plain[i] = text_take_unescaped(&text);
    assert_string_equal(plain, "A/%zz%J%4");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_print_in_their_shortest_form),
        cmocka_unit_test(any_number_reads_back_the_same),
        cmocka_unit_test(digits_of_any_length_print_as_printf_has_them),
        cmocka_unit_test(integers_that_javascript_would_round_are_strings),
        cmocka_unit_test(text_stays_on_one_line),
        cmocka_unit_test(quantities_need_a_unit),
        cmocka_unit_test(only_plain_decimals_are_numbers),
        cmocka_unit_test(a_percent_sign_that_starts_no_escape_stays),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
