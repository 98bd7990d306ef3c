#include <stdio.h>

#include "tickfan/base/fold.h"
#include "tickfan/store/geo.h"
#include "unit.h"

static bool fold_alike(const char *a, const char *b)
{
    struct arena arena = {0};
    bool alike = slice_equal(fold_key(&arena, slice_of(a)), fold_key(&arena, slice_of(b)));
    arena_fini(&arena);
    return alike;
}

TEST(keys_match_as_people_type_them)
{
    assert_true(fold_alike("brk.b", "BRK.B"));
    assert_true(fold_alike("ＡＡＰＬ", "aapl"));
    assert_true(fold_alike("ACHR+", "ACHR "));
    assert_true(fold_alike("زكوثري", "زکوثری"));
    assert_true(fold_alike("اخزا۱٢", "اخزا12"));
    assert_true(fold_alike("هم\u200cوزن", "هموزن"));
    assert_true(fold_alike("A\xff", "a\xff"));
    assert_false(fold_alike("ACHR+", "ACHR"));
    assert_false(fold_alike("BRK.B", "BRK-B"));
}

TEST(rewriting_a_key_does_not_grow_the_batch)
{
    struct batch batch = {0};
    size_t settled = 0;
    for (int i = 0; i < 10000; i++) {
        struct pending_record *record = batch_record(&batch, 0, SLICE(""), SLICE("AAPL"), i);
        batch_set(&batch, record, 0, &(struct value){VALUE_GONE});
        batch_set(&batch, record, 0,
                  &(struct value){VALUE_STRING, .text = i % 2 ? SLICE("halted") : SLICE("open")});
        settled = i == 1 ? batch.arena.total : settled;
    }
    assert_int_equal(batch.arena.total, settled);
    assert_int_equal(batch.record_count, 1);
    batch_fini(&batch);
}

static const struct stream_options options = {.name = "fleet", .lat = "f0", .lon = "f1"};
static struct list woken;

static struct table *make_table(size_t fields)
{
    list_init(&woken);
    struct table *table = table_create(&options, &woken);
    for (size_t i = 0; i < fields; i++) {
        char name[32];
        snprintf(name, sizeof name, "f%zu", i);
        table_add_field(table, slice_of(name));
    }
    table_advance(table, 1, 0);
    return table;
}

/* Replaces the record with `count` fields of this value. */
static void put(struct table *table, int key, size_t count, double value)
{
    static struct pending_field fields[STREAM_FIELDS_MAX];
    for (size_t i = 0; i < table->fields.count; i++)
        fields[i] = (struct pending_field){
            (uint16_t)i, .value = {i < count ? VALUE_DOUBLE : VALUE_GONE, .real = value}};
    char name[16];
    snprintf(name, sizeof name, "%d", key);
    table_apply(table, &(struct pending_record){.key = slice_of(name),
                                                .fields = fields,
                                                .field_count = table->fields.count});
}

TEST(churning_keys_leave_bounded_history_and_then_nothing)
{
    struct table *table = make_table(2);
    uint64_t tick = 1;
    for (int key = 0; key < TABLE_HISTORY_SPARE + 500; key++) {
        put(table, key, 2, key % 80);
        table_advance(table, ++tick, 0);
        put(table, key, 0, 0);
    }
    assert_in_range(table->tombstone_count, 1, TABLE_HISTORY_SPARE + TABLE_HISTORY_PER_KEY);
    assert_in_range(table->horizon, 490, 510);
    for (int i = 0; i < 100; i++)
        table_advance(table, tick + 1 + (uint64_t)i, tick);
    assert_int_equal(table->horizon, tick);
    assert_int_equal(table->key_watches.count + table->owner_tables.count + table->departure_count,
                     0);
    table_destroy(table);
}

static size_t count_in(struct table *table, double west, double south, double east, double north)
{
    struct owner_table *owner_table = owner_table_acquire(table, SLICE(""));
    struct region region;
    region_init(&region, owner_table, area_covering(west, south, east, north));
    size_t count = 0;
    while (region_exceeds(&region, count, NULL, NULL))
        count++;
    region_fini(&region);
    owner_table_release(owner_table);
    return count;
}

static void place(struct table *table, const char *key, double lat, double lon)
{
    struct pending_field fields[] = {{0, .value = {VALUE_DOUBLE, .real = lat}},
                                     {1, .value = {VALUE_DOUBLE, .real = lon}}};
    table_apply(table,
                &(struct pending_record){.key = slice_of(key), .fields = fields, .field_count = 2});
}

TEST(boxes_reach_the_poles_and_cross_the_date_line)
{
    struct table *table = make_table(2);
    place(table, "north", 90, 10);
    place(table, "south", -90, -10);
    place(table, "east", 0, 180);
    place(table, "west", 0, -179.5);
    place(table, "nowhere", 91, 0);
    assert_int_equal(table->placed_count, 4);
    assert_int_equal(count_in(table, -180, -90, 180, 90), 4);
    assert_int_equal(count_in(table, -500, -90, 500, 90), 4);
    assert_int_equal(count_in(table, 5, 89, 15, 90), 1);
    assert_int_equal(count_in(table, 179, -1, -179, 1), 2);
    assert_int_equal(count_in(table, 179, -1, 181, 1), 2);
    assert_int_equal(count_in(table, -541, -1, -539, 1), 2);
    assert_int_equal(count_in(table, 179, -1, 180, 1), 1);
    assert_int_equal(count_in(table, 180, 0, -180, 0), 1);
    assert_int_equal(count_in(table, 20.00001, -90, 20, 90), 4);
    assert_int_equal(count_in(table, -100, -1, 100, 1), 0);
    table_destroy(table);
}

struct listed_names {
    size_t count;
    struct slice last;
};

static bool expect_in_order(struct record *record, void *context)
{
    struct listed_names *listed = context;
    assert_true(slice_compare(listed->last, record_key(record)) < 0);
    listed->last = record_key(record);
    listed->count++;
    return true;
}

static size_t count_under(struct table *table, const char *prefix)
{
    struct listed_names listed = {0};
    struct owner_table *owner_table = owner_table_acquire(table, SLICE(""));
    assert_true(key_index_visit(owner_table, slice_of(prefix), expect_in_order, &listed));
    owner_table_release(owner_table);
    return listed.count;
}

TEST(the_key_index_lists_a_prefix_in_order_as_keys_come_and_are_forgotten)
{
    struct table *table = make_table(1);
    for (int key = 0; key < 10000; key++)
        put(table, key, 1, 1);
    assert_int_equal(count_under(table, ""), 10000);
    assert_int_equal(count_under(table, "12"), 111);
    assert_int_equal(count_under(table, "9999"), 1);
    assert_int_equal(count_under(table, "99990"), 0);
    table_advance(table, 2, 0);
    for (int key = 1; key < 10000; key += 2)
        put(table, key, 0, 0);
    table_advance(table, 3, 2);
    assert_int_equal(count_under(table, ""), 5000);
    assert_int_equal(count_under(table, "12"), 56);
    table_destroy(table);
}

static void set_key(struct table *table, const char *key, enum value_type type)
{
    struct pending_field field = {0, .value = {type, .real = (double)table->tick}};
    table_apply(table,
                &(struct pending_record){.key = slice_of(key), .fields = &field, .field_count = 1});
}

static size_t count_watched(const struct key_watch *watch)
{
    size_t count = 0;
    for (struct record *record = watch->records; record; record = record_same_name(record))
        count++;
    return count;
}

TEST(a_late_watch_finds_every_key_that_folds_to_its_name)
{
    static const char *const spellings[] = {"a\"pl", "A\"PL", "Ａ\"ＰＬ", "a\"Pl"};
    struct arena arena = {0};
    struct slice name = fold_key(&arena, slice_of(spellings[0]));
    /* With and without the map that a table of many keys has. */
    for (int others = 0; others <= 20; others += 20) {
        struct table *table = make_table(1);
        for (int key = 0; key < others; key++)
            put(table, key, 1, 1);
        for (size_t i = 0; i < 3; i++) {
            table_advance(table, 2 + i, 0);
            set_key(table, spellings[i], VALUE_DOUBLE);
        }
        assert_int_equal(table->key_watches.count, 0);
        struct owner_table *owner_table = owner_table_acquire(table, SLICE(""));
        struct key_watch *watch = key_watch_acquire(owner_table, KEY_WATCH_NAME, name);
        assert_int_equal(watch->last_change.tick, 4);
        table_advance(table, 5, 0);
        set_key(table, spellings[3], VALUE_DOUBLE);
        assert_int_equal(watch->last_change.tick, 5);
        for (size_t gone = 0; gone < COUNT_OF(spellings); gone++) {
            assert_int_equal(count_watched(watch), COUNT_OF(spellings) - gone);
            assert_ptr_equal(key_index_find(owner_table, name), watch->records);
            struct slice key = slice_of(spellings[gone * 3 % 4]);
            assert_true(slice_equal(record_key(owner_table_find(owner_table, key)), key));
            set_key(table, key.ptr, VALUE_GONE);
            table_advance(table, table->tick + 1, table->tick);
            assert_null(owner_table_find(owner_table, key));
        }
        assert_null(watch->records);
        key_watch_release(watch);
        assert_int_equal(table->key_watches.count, 0);
        owner_table_release(owner_table);
        table_destroy(table);
    }
    arena_fini(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_match_as_people_type_them),
        cmocka_unit_test(rewriting_a_key_does_not_grow_the_batch),
        cmocka_unit_test(churning_keys_leave_bounded_history_and_then_nothing),
        cmocka_unit_test(boxes_reach_the_poles_and_cross_the_date_line),
        cmocka_unit_test(the_key_index_lists_a_prefix_in_order_as_keys_come_and_are_forgotten),
        cmocka_unit_test(a_late_watch_finds_every_key_that_folds_to_its_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
