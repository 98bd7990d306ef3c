#include "store/slot.h"
#include "tickfan/base/random.h"
#include "unit.h"

/* Returns whether the slot changed. */
static bool expect_kept(struct slot *slot, struct value value)
{
    struct buf json = {0};
    value_add_json(&json, &value);
    bool changed = slot_store(slot, buf_slice(&json), &value);
    char room[SLOT_JSON_ROOM];
    struct slice held = slot_json(slot, room);
    assert_int_equal(held.len, json.len);
    assert_memory_equal(held.ptr, json.ptr, json.len);
    double number = value_number(&value);
    assert_true(isnan(number) ? isnan(slot_number(slot)) : slot_number(slot) == number);
    assert_false(slot_store(slot, buf_slice(&json), &value));
    buf_fini(&json);
    return changed;
}

static struct value text(const char *characters)
{
    return (struct value){VALUE_STRING, .text = slice_of(characters)};
}

TEST(values_that_look_alike_stay_apart)
{
    const struct value values[] = {
        {VALUE_INT, .integer = 12},
        text("12"),
        text("12.0"),
        text("012"),
        text("12."),
        text(" 12"),
        text("1e3"),
        text(""),
        text("-"),
        text("1.2.3"),
        text("2025-11-03"),
        text("12345678"),
        text("halted"),
        text("halted!!"),
        text("halted!!!"),
        text("true"),
        {VALUE_JSON, .text = SLICE("true")},
        {VALUE_JSON, .text = SLICE("[1,2]")},
        {VALUE_INT, .integer = 9007199254740993},
        {VALUE_INT, .integer = INT64_MIN},
        {VALUE_DOUBLE, .real = 1e21},
        {VALUE_DOUBLE, .real = 0.1 + 0.2},
        {VALUE_FLOAT, .single = 674.68F},
    };
    struct slot slot = {0};
    for (size_t first = 0; first < COUNT_OF(values); first++) {
        for (size_t second = 0; second < COUNT_OF(values); second++) {
            expect_kept(&slot, values[first]);
            assert_int_equal(expect_kept(&slot, values[second]), first != second);
        }
    }
    slot_fini(&slot);
}

TEST(any_number_or_text_of_digits_keeps_its_spelling_and_value)
{
    struct random random = {1};
    struct slot slot = {.stamp = 77, .field = 5};
    for (int i = 0; i < 30000; i++) {
        char digits[20] = "";
        for (size_t at = random_below(&random, sizeof digits); at-- > 0;)
            digits[at] = "01234567890123456789012345678.-"[random_below(&random, 31)];
        expect_kept(&slot, text(digits));
        int64_t whole = (int64_t)random_next(&random) / (INT64_C(1) << random_below(&random, 60));
        expect_kept(&slot, (struct value){VALUE_INT, .integer = whole});
        double real = (double)whole / pow(10, (double)random_below(&random, 12));
        expect_kept(&slot, (struct value){VALUE_DOUBLE, .real = real});
    }
    assert_true(slot.stamp == 77 && slot.field == 5);
    slot_fini(&slot);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_that_look_alike_stay_apart),
        cmocka_unit_test(any_number_or_text_of_digits_keeps_its_spelling_and_value),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
