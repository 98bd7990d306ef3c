#include "tickfan/base/map.h"
#include "tickfan/base/random.h"
#include "unit.h"

static bool is_same(const void *item, const void *key)
{
    return item == key;
}

/* Few hashes, so that runs are long, meet and wrap round. */
static uint64_t poor_hash(size_t index)
{
    return UINT64_MAX - index % 7;
}

TEST(removal_keeps_every_other_item_findable)
{
    bool present[200] = {0};
    size_t count = 0;
    struct map map = {0};
    struct random random = {3};
    for (int round = 0; round < 3000; round++) {
        size_t chosen = random_below(&random, COUNT_OF(present));
        if (present[chosen])
            map_remove(&map, poor_hash(chosen), &present[chosen]);
        else
            map_insert(&map, poor_hash(chosen), &present[chosen]);
        present[chosen] = !present[chosen];
        count = present[chosen] ? count + 1 : count - 1;
        assert_int_equal(map.count, count);
        for (size_t i = 0; i < COUNT_OF(present); i++)
            assert_int_equal(map_find(&map, poor_hash(i), is_same, &present[i]) != NULL,
                             present[i]);
    }
    map_fini(&map);
}

static uint64_t fair_hash(size_t index)
{
    return hash_stable((struct slice){(const char *)&index, sizeof index}, 0);
}

static void expect_just(const struct map *map, bool *present, size_t count)
{
    size_t expected = 0;
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(map_find(map, fair_hash(i), is_same, &present[i]) != NULL, present[i]);
        expected += present[i];
    }
    size_t walked = 0;
    size_t position = 0;
    for (const bool *item; (item = map_next(map, &position)); walked++)
        assert_true(*item);
    assert_int_equal(walked, expected);
    assert_int_equal(map->count, expected);
}

TEST(a_large_map_keeps_its_items_as_it_grows_and_shrinks)
{
    static bool present[100000];
    struct map map = {0};
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < COUNT_OF(present); i++) {
            present[i] = true;
            map_insert(&map, fair_hash(i), &present[i]);
        }
        expect_just(&map, present, COUNT_OF(present));
        for (size_t i = 500; i < COUNT_OF(present); i++) {
            present[i] = false;
            map_remove(&map, fair_hash(i), &present[i]);
        }
        expect_just(&map, present, COUNT_OF(present));
        map_clear(&map);
        memset(present, 0, sizeof present);
        expect_just(&map, present, COUNT_OF(present));
    }
    map_fini(&map);
}

/* Cursors that clients have stored hold such hashes. This is XXH3's published value. */
TEST(the_stable_hash_never_changes)
{
    hash_set_seed(99);
    assert_int_equal(hash_stable(SLICE(""), 0), 0x2d06800538d394c2);
    assert_int_not_equal(hash_bytes(SLICE(""), 0), 0x2d06800538d394c2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(removal_keeps_every_other_item_findable),
        cmocka_unit_test(a_large_map_keeps_its_items_as_it_grows_and_shrinks),
        cmocka_unit_test(the_stable_hash_never_changes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
