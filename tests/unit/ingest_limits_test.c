/* The limits of the ingest side that take many records to reach, at them and just past them. */
#include "ingest/loads.h"
#include "ingest_rig.h"

static struct slice numbered(size_t number)
{
    static char text[24];
    snprintf(text, sizeof text, "%zu", number);
    return slice_of(text);
}

static void remove_key(size_t number)
{
    struct message tombstone = {.content.key = numbered(number), .is_tombstone = true};
    intake_message(rig.intake, 0, &tombstone, rig.now);
    rig.now.steady_us += number < 2 ? 1000 : 0;
}

TEST(the_oldest_removal_is_forgotten_early)
{
    start(PUBLIC, "http://api/all", MERGE);
    for (size_t i = 0; i < REMOVAL_MARKERS_MAX; i++) {
        remove_key(i);
        if (i % 1000 == 0)
            work();
    }
    seeded("", "{'symbol':'0','v':1}");
    EXPECT("");
    remove_key(REMOVAL_MARKERS_MAX);
    seeded("", "[{'symbol':'0','v':2},{'symbol':'1','v':2}]");
    EXPECT("0.v=2");
}

TEST(memory_is_given_back_once_the_keys_of_a_replay_have_been_handed_over)
{
    start_partitioned(PUBLIC, MERGE);
    set_behind(true);
    for (int i = 0; i < 50000; i++) {
        char json[48];
        snprintf(json, sizeof json, "{'symbol':'%d','v':1}", i);
        in_partition(1, 1, "", json);
    }
    intake_partition_behind(rig.partitions[1], false);
    intake_partition_behind(rig.partitions[2], false);
    assert_int_equal(intake_work(rig.intake, rig.now), INTAKE_BUSY);
    assert_true(intake_is_busy(rig.intake));
    set_behind(false);
    assert_false(intake_is_busy(rig.intake));
    rig.freed_count = 0;
    while (work() != INTAKE_IDLE)
        intake_swap(rig.intake);
    assert_int_equal(rig.freed_count, 1);
}

TEST(a_tombstone_with_too_long_a_key_is_ignored)
{
    char key[MESSAGE_KEY_BYTES_MAX + 2] = {0};
    memset(key, 'k', MESSAGE_KEY_BYTES_MAX + 1);
    start(PUBLIC, NULL, MERGE);
    keyed(key + 1, "{'symbol':'AT','v':1}");
    keyed(key, "{'symbol':'PAST','v':2}");
    keyed(key + 1, NULL);
    keyed(key, NULL);
    EXPECT("PAST.v=2");
    assert_int_equal(errors("a", "bad_key"), 1);
}

static void run_until_failed(struct ev_loop *loop, const char *source)
{
    while (errors(source, "load_failed") == 0)
        ev_run(loop, EVRUN_ONCE);
}

/* Each fetch fails at once for its scheme, and so is counted. Stream 2 has no source to fetch. */
TEST(owners_past_the_waiting_limit_are_dropped_and_may_ask_again)
{
    start(PRIVATE, "none://{owner}", LINES({"owner", "user"}));
    struct source_options second = rig.sources[1];
    second.stream = 1;
    struct source sources[] = {{&rig.sources[0], 0, rig.intake}, {&second, 1, rig.intake}};
    struct ev_loop *loop = ev_loop_new(EVFLAG_AUTO);
    struct loads *loads = loads_create(loop, sources, COUNT_OF(sources));
    for (size_t i = 1; i < LOADS_WAITING_MAX + 10 * LOADS_AT_ONCE; i++)
        loads_ask(loads, i < LOADS_WAITING_MAX ? 2 : 0, numbered(i));
    run_until_failed(loop, "a");
    loads_ask(loads, 1, SLICE("later"));
    run_until_failed(loop, "b");
    assert_int_equal(errors("a", "load_failed"), 1);
    loads_destroy(loads);
    ev_loop_destroy(loop);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(the_oldest_removal_is_forgotten_early),
        CASE(memory_is_given_back_once_the_keys_of_a_replay_have_been_handed_over),
        CASE(a_tombstone_with_too_long_a_key_is_ignored),
        CASE(owners_past_the_waiting_limit_are_dropped_and_may_ask_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
