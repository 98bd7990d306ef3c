#include <math.h>

#include "tickfan/base/packing.h"
#include "tickfan/base/random.h"
#include "unit.h"

enum {
    COUNT = 200
};

struct sample {
    int64_t numbers[COUNT];
    double reals[COUNT];
    void *pointer;
};

/* Each is expected to equal the one before it. */
static void describe(struct packing *packing, struct sample *sample)
{
    for (size_t i = 0; i < COUNT; i++) {
        sample->numbers[i] =
            packing_number(packing, sample->numbers[i], i ? sample->numbers[i - 1] : 0);
        sample->reals[i] = packing_real(packing, sample->reals[i], i ? sample->reals[i - 1] : 0);
    }
    sample->pointer = packing_pointer(packing, sample->pointer);
}

/* Returns the packed size. */
static size_t expect_round_trip(struct sample *sample)
{
    struct buf out = {0};
    struct packing packing = packing_begin(&out);
    describe(&packing, sample);
    struct slice bytes = packing_end(&packing);
    struct sample unpacked = {0};
    packing = packing_open(bytes.ptr);
    describe(&packing, &unpacked);
    assert_memory_equal(&unpacked, sample, sizeof unpacked);
    assert_ptr_equal(packing.in, bytes.ptr + bytes.len);
    buf_fini(&out);
    return bytes.len;
}

static double any_real(struct random *random, double before)
{
    static const double odd[] = {0, -0.0, NAN, -NAN, INFINITY, 5e-324, 1e15, -1e13, 0.1 + 0.2};
    union {
        uint64_t bits;
        double real;
    } any = {random_next(random)};
    const double choices[] = {any.real, before, odd[any.bits % COUNT_OF(odd)],
                              (double)(any.bits % 2000000) / 100 - 10000,
                              (double)(any.bits % 1000000) / 1e8};
    return choices[random_below(random, COUNT_OF(choices))];
}

TEST(any_bits_come_back)
{
    struct random random = {1};
    for (int round = 0; round < 300; round++) {
        struct sample sample = {.pointer = round % 2 ? &random : NULL};
        for (size_t i = 1; i < COUNT; i++) {
            uint64_t any = random_next(&random);
            const int64_t choices[] = {sample.numbers[i - 1], (int64_t)any,
                                       (int64_t)(any >> any % 64), INT64_MIN, INT64_MAX};
            sample.numbers[i] = choices[random_below(&random, COUNT_OF(choices))];
            sample.reals[i] = any_real(&random, sample.reals[i - 1]);
        }
        expect_round_trip(&sample);
    }
}

TEST(what_is_foreseen_takes_no_room_and_a_near_price_little)
{
    struct sample sample = {0};
    assert_int_equal(expect_round_trip(&sample), 2);
    for (size_t i = 0; i < COUNT; i++)
        sample.reals[i] = (double)(18900 + i % 7 * 3) / 100;
    assert_in_range(expect_round_trip(&sample), COUNT, 2 * COUNT + 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_bits_come_back),
        cmocka_unit_test(what_is_foreseen_takes_no_room_and_a_near_price_little),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
