/* Histories that the ingest simulation does not make: long losses, trimming, and seeds beside
 * partitions. */
#include "ingest_rig.h"

/* A message of the first partition, which the broker got this many seconds ago. */
static void entry(uint64_t offset, int64_t age_s, const char *key, const char *json)
{
    post(0,
         (struct message){.partition = rig.partitions[0],
                          .position = {offset},
                          .content.time_ms = rig.now.unix_ms - age_s * 1000,
                          .content.key = slice_of(key)},
         json);
}

/* The broker is back with its messages from offset `first`, of which the last is this old. */
static void step_back(uint64_t first, int64_t last_age_s)
{
    intake_partition_starts(rig.intake, rig.partitions[0], (struct partition_position){first},
                            rig.now.unix_ms - last_age_s * 1000);
    intake_break(rig.intake, 0);
    intake_partition_behind(rig.partitions[0], true);
}

TEST(a_seed_that_waits_behind_a_replay_is_not_outranked_by_old_removals)
{
    start_partitioned(PUBLIC, MERGE);
    set_behind(true);
    entry(0, 3600, "A", "{'symbol':'A','v':1}");
    entry(1, 3500, "A", NULL);
    entry(2, 30, "B", NULL);
    seeded("", "[{'symbol':'A','v':9},{'symbol':'B','v':9}]");
    set_behind(false);
    EXPECT("A.v=9");
}

TEST(a_key_whose_removal_and_return_were_both_lost_stays)
{
    start_partitioned(PUBLIC, MERGE);
    entry(0, 100, "A", "{'symbol':'A','v':1}");
    entry(1, 99, "A", NULL);
    EXPECT("");
    set_behind(false);
    pass_ms(1000);
    entry(2, 1, "A", "{'symbol':'A','v':2}");
    EXPECT("A.v=2");
    step_back(0, 101);
    entry(0, 101, "A", "{'symbol':'A','v':1}");
    set_behind(false);
    EXPECT("A.v=2");
}

TEST(another_source_goes_on_while_a_key_is_made_anew)
{
    start_partitioned(PUBLIC, MERGE);
    entry(0, 10, "A", "{'symbol':'A','v':1}");
    entry(1, 9, "A", "{'symbol':'A','v':2}");
    entry(2, 8, "A", "{'symbol':'A','v':3}");
    EXPECT("A.v=3");
    step_back(0, 9);
    entry(0, 10, "A", "{'symbol':'A','v':1}");
    post(1, (struct message){0}, "{'symbol':'A','q':1}");
    EXPECT("A.q=1 A.v=3");
    entry(1, 9, "A", "{'symbol':'A','v':2}");
    set_behind(false);
    EXPECT("A.q=1 A.v=2");
}

TEST(a_key_that_was_made_anew_is_left_alone_by_a_later_loss_of_others)
{
    start_partitioned(PUBLIC, LINES(ORDERED));
    entry(0, 10, "A", "{'symbol':'A','t':10,'v':10}");
    entry(1, 9, "A", "{'symbol':'A','t':5,'v':5}");
    entry(2, 8, "A", "{'symbol':'A','t':11,'v':11}");
    step_back(0, 9);
    entry(0, 10, "A", "{'symbol':'A','t':10,'v':10}");
    entry(1, 9, "A", "{'symbol':'A','t':5,'v':5}");
    set_behind(false);
    EXPECT("A.v=10");
    entry(2, 2, "B", "{'symbol':'B','t':1,'v':1}");
    step_back(1, 9);
    entry(1, 9, "A", "{'symbol':'A','t':5,'v':5}");
    set_behind(false);
    EXPECT("A.v=10 B.v=1");
}

TEST(a_reading_that_was_cut_short_is_finished_by_the_next)
{
    start_partitioned(PUBLIC, MERGE);
    entry(0, 10, "A", "{'symbol':'A','v':1}");
    entry(1, 9, "A", "{'symbol':'A','v':2}");
    entry(2, 8, "A", "{'symbol':'A','v':3}");
    step_back(0, 9);
    entry(0, 10, "A", "{'symbol':'A','v':1}");
    step_back(0, 9);
    entry(0, 10, "A", "{'symbol':'A','v':1}");
    entry(1, 9, "A", "{'symbol':'A','v':2}");
    set_behind(false);
    EXPECT("A.v=2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_seed_that_waits_behind_a_replay_is_not_outranked_by_old_removals),
        CASE(a_key_whose_removal_and_return_were_both_lost_stays),
        CASE(another_source_goes_on_while_a_key_is_made_anew),
        CASE(a_key_that_was_made_anew_is_left_alone_by_a_later_loss_of_others),
        CASE(a_reading_that_was_cut_short_is_finished_by_the_next),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
