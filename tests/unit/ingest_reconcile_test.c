#include "ingest_rig.h"

TEST(sources_share_field_ids_and_replace_only_their_own)
{
    start(PUBLIC, NULL, LINES({"update", "replace"}));
    live("{'symbol':'A','x':1,'y':2}");
    post(1, (struct message){0}, "{'symbol':'A','z':3,'y':4}");
    EXPECT("A.x=1 A.y=4 A.z=3");
    assert_int_equal(rig.field_count, 3);
    live("{'symbol':'A','w':5}");
    EXPECT("A.w=5 A.y=4 A.z=3");
}

TEST(a_snapshot_removes_what_its_scope_lacks)
{
    start(PUBLIC, NULL, LINES(SNAPSHOTS, {"scope", "/city"}));
    live("{'city':'x','all':[{'symbol':'A','v':1},{'symbol':'B','v':2},{'symbol':'C','v':3}]}");
    live("{'city':'y','all':[{'symbol':'C','v':4},{'symbol':'D','v':5}]}");
    live("{'city':'x','all':[{'symbol':'B','v':6}]}");
    EXPECT("B.v=6 C.v=4 D.v=5");
    live("{'city':'y'}");
    live("junk");
    EXPECT("B.v=6 C.v=4 D.v=5");
    live("{'city':'y','all':[]}");
    EXPECT("B.v=6");
}

TEST(a_snapshot_touches_only_its_owner)
{
    start(PRIVATE, NULL, LINES(SNAPSHOTS, {"owner", "/user"}));
    live("{'user':'ann','all':[{'symbol':'A','v':1}]}");
    live("{'user':'bob','all':[{'symbol':'A','v':2}]}");
    EXPECT("ann/A.v=1 bob/A.v=2");
    live("{'user':'ann','all':[]}");
    work();
    assert_int_equal(intake_swap(rig.intake)->record_count, 1);
}

TEST(order_drops_older_updates_for_a_window)
{
    start(PUBLIC, NULL, LINES(ORDERED));
    live("{'symbol':'A','t':1700000000000000001,'v':1}");
    live("{'symbol':'A','t':1700000000000000001,'v':2}");
    pass_ms(59000);
    live("{'symbol':'A','t':1700000000000000000,'v':3}");
    EXPECT("A.v=2");
    pass_ms(2000);
    live("{'symbol':'A','t':1,'v':4}");
    EXPECT("A.v=4");
}

TEST(a_replay_is_ordered_by_the_brokers_clock)
{
    start(PUBLIC, NULL, LINES(ORDERED));
    aged(86400000, "{'symbol':'A','t':9000,'v':1}");
    aged(1000, "{'symbol':'A','t':1,'v':2}");
    EXPECT("A.v=2");
}

TEST(an_older_update_does_not_undo_a_removal)
{
    start(PUBLIC, NULL, LINES(ORDERED, {"remove_when", "gone"}));
    live("{'symbol':'A','t':1,'v':1}");
    live("{'symbol':'A','t':3,'gone':true}");
    live("{'symbol':'A','t':2,'v':2}");
    EXPECT("");
    live("{'symbol':'A','t':4,'v':3}");
    live("{'symbol':'A','t':3,'gone':true}");
    EXPECT("A.v=3");
}

TEST(an_outdated_record_stays_in_a_snapshot_and_an_outdated_snapshot_removes_nothing)
{
    start(PUBLIC, NULL, LINES(SNAPSHOTS, ORDERED));
    live("{'all':[{'symbol':'A','t':5,'v':1},{'symbol':'B','t':5,'v':1},{'symbol':'C','t':5,'v':1}]"
         "}");
    live("{'all':[{'symbol':'A','t':4,'v':2},{'symbol':'B','t':6,'v':2}]}");
    EXPECT("A.v=1 B.v=2");
    live("{'all':[{'symbol':'A','t':3,'v':3}]}");
    EXPECT("A.v=1 B.v=2");
}

TEST(a_tombstone_names_the_records_last_fed_under_its_key)
{
    start(PUBLIC, NULL, MERGE);
    keyed("k", "{'symbol':'A','v':1}");
    keyed("k", "[{'symbol':'B','v':2},{'symbol':'C','v':3}]");
    keyed("D", "{'symbol':'D','v':4}");
    keyed("other", "{'symbol':'E','v':5}");
    post(1, (struct message){0}, "{'symbol':'D','w':6}");
    keyed("k", "junk");
    keyed("k", NULL);
    keyed("D", NULL);
    keyed("E", NULL);
    keyed("unknown", NULL);
    EXPECT("A.v=1 D.w=6 E.v=5");
}

TEST(a_tombstone_does_not_cross_owners)
{
    start(PRIVATE, NULL, LINES({"owner", "user"}));
    keyed("ann:A", "{'user':'ann','symbol':'A','v':1}");
    keyed("bob:A", "{'user':'bob','symbol':'A','v':2}");
    keyed("A", NULL);
    keyed("ann:A", NULL);
    EXPECT("bob/A.v=2");
}

TEST(ttl_counts_from_the_newest_message_of_any_source)
{
    start((struct stream_options){.name = "s", .ttl_ms = 1000}, NULL, MERGE);
    live("{'symbol':'A','v':1}");
    aged(700, "{'symbol':'B','v':1}");
    aged(1000, "{'symbol':'C','v':1}");
    EXPECT("A.v=1 B.v=1");
    pass_ms(600);
    post(1, (struct message){0}, "{'symbol':'A','w':2}");
    aged(900, "{'symbol':'A','v':3}");
    pass_ms(999);
    EXPECT("A.v=3 A.w=2");
    pass_ms(20);
    EXPECT("");
    assert_int_equal(skipped("a", "expired"), 1);
}

TEST(a_replay_expires_what_a_running_replica_did)
{
    start_partitioned((struct stream_options){.name = "s", .ttl_ms = 10000}, MERGE);
    set_behind(true);
    in_partition(1, 40, "", "{'symbol':'A','old':1}");
    in_partition(1, 15, "", "[{'symbol':'A','v':1},{'symbol':'B','v':1}]");
    pass_ms(100);
    in_partition(2, 7, "", "{'symbol':'A','w':2}");
    EXPECT("");
    set_behind(false);
    EXPECT("A.v=1 A.w=2");
    assert_int_equal(skipped("a", "expired"), 1);
}

TEST(max_keys_refuses_only_new_keys)
{
    start((struct stream_options){.name = "s", .max_keys = 2}, NULL, MERGE);
    live("[{'symbol':'A','v':1},{'symbol':'B','v':1},{'symbol':'C','v':1},{'symbol':'A','v':2}]");
    post(1, (struct message){0}, "{'symbol':'B','w':1}");
    keyed("A", NULL);
    live("{'symbol':'D','v':1}");
    EXPECT("B.v=1 B.w=1 D.v=1");
    assert_int_equal(errors("a", "max_keys"), 1);
}

TEST(a_stream_takes_a_bounded_number_of_field_names)
{
    start(PUBLIC, NULL, MERGE);
    for (unsigned i = 0; i < STREAM_FIELDS_MAX + 10; i++) {
        char json[64];
        snprintf(json, sizeof json, "{'symbol':'A','f%u':1}", i);
        post(i % 2, (struct message){0}, json);
    }
    assert_int_equal(intake_swap(rig.intake)->notice_count, STREAM_FIELDS_MAX);
    struct metric *refused = metrics_cell(rig.metrics, METRIC_FIELDS_REFUSED, "s", NULL);
    assert_int_equal((int)metric_get(refused), STREAM_FIELDS_MAX - RECORD_FIELDS_MAX);
    assert_int_equal(errors("a", "too_many_fields") + errors("b", "too_many_fields"), 10);
}

TEST(a_seed_fills_in_only_what_no_live_message_has_settled)
{
    start(PUBLIC, "http://api/all", MERGE);
    live("{'symbol':'A','x':1,'y':null}");
    post(1, (struct message){0}, "{'symbol':'A','z':1}");
    keyed("B", NULL);
    keyed("id-3", NULL);
    seeded("A", "{'symbol':'A','w':0,'x':0,'y':0,'z':0}");
    seeded("B", "{'symbol':'B','x':0}");
    seeded("id-3", "{'symbol':'C','x':0}");
    EXPECT("A.w=0 A.x=1 A.z=1");
    intake_break(rig.intake, 0);
    seeded("A", "{'symbol':'A','x':2}");
    seeded("B", "{'symbol':'B','x':2}");
    EXPECT("A.w=0 A.x=2 A.z=1 B.x=2");
}

TEST(an_older_seed_never_replaces_a_live_update)
{
    start(PUBLIC, "http://api/all", LINES(ORDERED));
    live("{'symbol':'A','t':5,'v':1}");
    live("{'symbol':'B','t':5,'v':1}");
    seeded("C", "{'symbol':'C','t':5,'v':1}");
    pass_ms(3600000);
    intake_break(rig.intake, 0);
    seeded("A", "{'symbol':'A','t':4,'v':2}");
    seeded("B", "{'symbol':'B','t':6,'v':2}");
    seeded("C", "{'symbol':'C','t':4,'v':2}");
    EXPECT("A.v=1 B.v=2 C.v=2");
}

TEST(one_record_with_too_many_fields_leaves_names_for_others)
{
    start(PUBLIC, NULL, MERGE);
    struct buf json = {0};
    buf_add_text(&json, "{'symbol':'A'");
    for (int i = 0; i < 2 * STREAM_FIELDS_MAX; i++)
        buf_printf(&json, ",'f%d':null", i);
    buf_add_char(&json, '}');
    live(buf_text(&json));
    buf_fini(&json);
    live("{'symbol':'B','new':1}");
    EXPECT("B.new=1");
}

TEST(a_live_snapshot_outranks_a_load_until_it_is_forgotten)
{
    start(PRIVATE, "http://api/{owner}", LINES(SNAPSHOTS, {"owner", "/user"}));
    live("{'user':'ann','all':[]}");
    live("{'user':'bob','all':[{'symbol':'A','v':1}]}");
    loaded("ann", "{'all':[{'symbol':'A','v':0}]}");
    loaded("bob", "{'all':[{'symbol':'B','v':0}]}");
    EXPECT("bob/A.v=1");
    pass_ms(REMOVAL_MEMORY_MS + 1);
    loaded("ann", "{'all':[{'symbol':'A','v':2}]}");
    EXPECT("ann/A.v=2 bob/A.v=1");
}

/* The process may stop anywhere, also between a reader's waking and its handing in of a message. */
TEST(a_load_from_before_a_standstill_brings_back_no_removed_key)
{
    start(PRIVATE, "http://api/{owner}", LINES(SNAPSHOTS, {"owner", "/user"}));
    live("{'user':'ann','all':[]}");
    live("{'user':'bob','all':[]}");
    stand_still_ms(2 * REMOVAL_MEMORY_MS);
    live("{'user':'eve','all':[]}");
    loaded("ann", "{'all':[{'symbol':'A','v':0}]}");
    EXPECT("");
    pass_ms(REMOVAL_MEMORY_MS / 2);
    stand_still_ms(2 * REMOVAL_MEMORY_MS);
    work();
    loaded("bob", "{'all':[{'symbol':'A','v':0}]}");
    EXPECT("");
    pass_ms(REMOVAL_MEMORY_MS);
    loaded("ann", "{'all':[{'symbol':'A','v':2}]}");
    EXPECT("ann/A.v=2");
}

/* Source 0 is behind for this long, and reads one value. */
static void catch_up(int64_t ms, const char *json)
{
    set_behind(true);
    in_partition(1, 0, "A", json);
    pass_ms(ms);
    set_behind(false);
}

TEST(a_long_catch_up_is_followed_by_another_while_they_get_shorter)
{
    start_partitioned(PUBLIC, MERGE);
    catch_up(9000, "{'symbol':'A','v':1}");
    catch_up(LAST_CATCH_UP_MS + 1, "{'symbol':'A','v':2}");
    EXPECT("");
    catch_up(LAST_CATCH_UP_MS, "{'symbol':'A','v':3}");
    EXPECT("A.v=3");

    catch_up(9000, "{'symbol':'A','v':4}");
    stand_still_ms(10000);
    catch_up(0, "{'symbol':'A','v':5}");
    catch_up(5000, "{'symbol':'A','v':6}");
    EXPECT("A.v=3");
    catch_up(5000, "{'symbol':'A','v':7}");
    EXPECT("A.v=7");
}

TEST(a_load_speaks_for_its_owner_alone)
{
    start(PRIVATE, "http://api/{owner}", LINES({"owner", "user"}));
    loaded("ann", "[{'symbol':'A','v':1},{'symbol':'B','v':1}]");
    loaded("bob", "[{'symbol':'A','v':2},{'user':'ann','symbol':'A','v':2}]");
    loaded("ann", "junk");
    EXPECT("ann/A.v=1 ann/B.v=1 bob/A.v=2");
    loaded("ann", "[{'symbol':'B','v':3}]");
    loaded("bob", "");
    EXPECT("ann/B.v=3");
}

TEST(a_full_queue_drops_only_what_cannot_wait)
{
    start((struct stream_options){.name = "s", .kind = STREAM_LOG}, NULL,
          LINES({"event_id", "id"}));
    struct partition *partition = intake_add_partition(rig.intake, 1, "t", 0);
    partition->id = 7;
    while (!intake_is_full(rig.intake, 0))
        live("{'v':1}");
    live("{'v':2}");
    struct message placed = {
        .partition = partition, .position = {40, 0}, .content.time_ms = rig.now.unix_ms - 9};
    post(1, placed, "[{'v':3},{'id':'x'}]");
    const struct batch *batch = intake_swap(rig.intake);
    const struct notice *last = &batch->notices[batch->notice_count - 3];
    assert_int_equal(last[0].type, NOTICE_BREAK);
    assert_string_equal(last[1].data.ptr, "{\"v\":3}");
    assert_string_equal(last[1].id.ptr, "7-40-0");
    assert_true(!last[1].id_is_unique && last[2].id_is_unique && last[2].age_ms == 9);
    assert_true(last[2].position.major == 40 && last[2].position.minor == 1);
    assert_int_equal(errors("a", "queue_full"), 1);
    assert_false(intake_is_full(rig.intake, 0));
}

TEST(late_messages_keep_the_newest_of_each_field_across_partitions)
{
    start_partitioned(PUBLIC, MERGE);
    in_partition(1, 9, "", "{'symbol':'A','x':1,'y':1}");
    in_partition(1, 1, "", "{'symbol':'A','x':2}");
    in_partition(2, 8, "", "{'symbol':'A','x':3,'y':3,'z':3}");
    in_partition(2, 7, "", "{'symbol':'A','y':4,'z':4}");
    in_partition(2, 60, "", "{'symbol':'A','z':5}");
    EXPECT("A.x=2 A.y=4 A.z=5");
    in_partition(2, 5, "", "{'symbol':'A','x':6}");
    EXPECT("A.x=2 A.y=4 A.z=5");
    in_partition(1, 2, "", "{'symbol':'A','x':7}");
    in_partition(2, 3, "", "{'symbol':'A','x':8}");
    EXPECT("A.x=7 A.y=4 A.z=5");
}

TEST(late_messages_respect_removals_across_partitions)
{
    start_partitioned(PUBLIC, LINES({"remove_when", "gone"}));
    in_partition(1, 5, "id-a", NULL);
    in_partition(1, 5, "", "{'symbol':'B','gone':1}");
    in_partition(1, 9, "id-c", "{'symbol':'C','x':1}");
    in_partition(1, 1, "id-c", "{'symbol':'C','y':2}");
    pass_ms(120000);
    in_partition(2, 129, "id-a", "{'symbol':'A','x':1}");
    in_partition(2, 129, "", "{'symbol':'B','x':1}");
    in_partition(2, 125, "id-c", NULL);
    EXPECT("C.y=2");
    in_partition(2, 0, "id-a", "{'symbol':'A','x':3}");
    in_partition(2, 0, "id-c", NULL);
    EXPECT("A.x=3");
}

TEST(late_messages_keep_the_newest_snapshot_across_partitions)
{
    start_partitioned(PUBLIC, LINES(SNAPSHOTS));
    in_partition(1, 5, "", "{'all':[{'symbol':'A','v':1},{'symbol':'B','v':1}]}");
    in_partition(2, 9, "", "{'all':[{'symbol':'A','v':2},{'symbol':'C','v':2}]}");
    in_partition(2, 8, "", "{'all':[]}");
    EXPECT("A.v=1 B.v=1");
    in_partition(2, 1, "", "{'all':[{'symbol':'C','v':3}]}");
    EXPECT("C.v=3");
}

TEST(across_partitions_order_by_outranks_timestamps_within_its_window)
{
    start_partitioned(PUBLIC, LINES(ORDERED));
    in_partition(1, 1, "", "{'symbol':'A','t':9,'v':1}");
    in_partition(2, 2, "", "{'symbol':'A','t':10,'v':2}");
    in_partition(1, 1, "", "{'symbol':'B','t':1,'v':3}");
    in_partition(2, 86400, "", "{'symbol':'B','t':1000,'v':4}");
    EXPECT("A.v=2 B.v=3");
}

TEST(an_old_list_adds_nothing_and_removes_nothing)
{
    start(PUBLIC, NULL, LINES(SNAPSHOTS, {"order_by", "/t"}));
    live("{'t':100,'all':[{'symbol':'A','v':1},{'symbol':'G','v':1}]}");
    live("{'t':200,'all':[{'symbol':'A','v':2}]}");
    live("{'t':100,'all':[{'symbol':'A','v':1},{'symbol':'G','v':1}]}");
    EXPECT("A.v=2");
    live("{'t':150,'all':[]}");
    EXPECT("A.v=2");
    live("{'t':300,'all':[]}");
    live("{'t':250,'all':[{'symbol':'N','v':3}]}");
    EXPECT("");
}

TEST(a_list_makes_room_before_it_adds)
{
    start((struct stream_options){.name = "s", .max_keys = 2}, NULL, LINES(SNAPSHOTS));
    live("{'all':[{'symbol':'A','v':1},{'symbol':'B','v':1}]}");
    EXPECT("A.v=1 B.v=1");
    live("{'all':[{'symbol':'C','v':2},{'symbol':'D','v':2}]}");
    EXPECT("C.v=2 D.v=2");
}

TEST(a_key_without_fields_takes_no_room)
{
    start((struct stream_options){.name = "s", .max_keys = 2}, NULL, MERGE);
    live("[{'symbol':'A','v':1},{'symbol':'B','v':1}]");
    live(
        "[{'symbol':'A','v':null},{'symbol':'B','v':null},{'symbol':'X'},{'symbol':'Y','v':null}]");
    live("[{'symbol':'C','v':2},{'symbol':'D','v':2}]");
    EXPECT("C.v=2 D.v=2");
}

TEST(a_scope_that_is_the_message_key_passes_from_owner_to_owner)
{
    start(PRIVATE, NULL, LINES(SNAPSHOTS, {"owner", "user"}, {"scope", "$key"}));
    keyed("3", "{'all':[{'user':'ann','symbol':'IBM','v':1}]}");
    keyed("4", "{'all':[{'user':'ann','symbol':'SAP','v':1}]}");
    keyed("3", "{'all':[{'user':'bob','symbol':'IBM','v':2}]}");
    EXPECT("ann/SAP.v=1 bob/IBM.v=2");
    keyed("3", "{'all':[]}");
    EXPECT("ann/SAP.v=1");
}

TEST(a_null_removes_the_members_that_its_source_fed)
{
    start_partitioned(PUBLIC, MERGE);
    in_partition(1, 9, "", "{'symbol':'A','b':{'p':1},'bb':2}");
    post(1, (struct message){0}, "{'symbol':'A','b':{'size':3}}");
    in_partition(1, 5, "", "{'symbol':'A','b':null}");
    in_partition(2, 7, "", "{'symbol':'A','b':{'late':4}}");
    EXPECT("A.b.size=3 A.bb=2");
}

TEST(a_timestamp_far_ahead_freezes_nothing)
{
    start_partitioned(PUBLIC, MERGE);
    in_partition(1, -86400, "", "{'symbol':'A','v':1}");
    pass_ms(1000);
    in_partition(2, 0, "", "{'symbol':'A','v':2}");
    EXPECT("A.v=2");
}

TEST(a_large_message_does_not_overwrite_a_later_one_of_another_source)
{
    start(PUBLIC, NULL, MERGE);
    struct buf large = {0};
    buf_printf(&large, "{\"symbol\":\"A\",\"v\":1}%*s", 300000, "");
    intake_message(rig.intake, 0, &(struct message){.content.payload = buf_slice(&large)}, rig.now);
    buf_fini(&large);
    rig.now.steady_us += 1000;
    post(1, (struct message){0}, "{'symbol':'A','v':2}");
    EXPECT("A.v=2");
}

TEST(a_field_that_may_have_expired_is_not_shown_while_a_source_is_away)
{
    start_partitioned((struct stream_options){.name = "s", .ttl_ms = 10000}, MERGE);
    in_partition(1, 7200, "", "{'symbol':'A','halted':1}");
    in_partition(1, 15, "", "{'symbol':'B','close':1}");
    in_partition(1, 1, "", "[{'symbol':'A','v':2},{'symbol':'B','v':2}]");
    EXPECT("A.v=2 B.v=2");
    in_partition(2, 8, "", "{'symbol':'B','w':3}");
    EXPECT("A.v=2 B.close=1 B.v=2 B.w=3");
}

TEST(a_load_is_not_outranked_by_what_has_expired)
{
    start_partitioned((struct stream_options){.name = "s", .ttl_ms = 10000}, MERGE);
    set_behind(false);
    in_partition(1, 7200, "", "{'symbol':'A','halted':1}");
    loaded("", "{'symbol':'A','halted':0,'name':5}");
    EXPECT("A.halted=0 A.name=5");
}

TEST(a_partition_that_is_made_anew_repeats_nothing)
{
    start_partitioned(PUBLIC, MERGE);
    in_partition(1, 9, "", "{'symbol':'A','v':1}");
    in_partition(1, 5, "", "{'symbol':'B','v':1}");
    intake_partition_starts(rig.intake, rig.partitions[0], (struct partition_position){0}, 0);
    intake_break(rig.intake, 0);
    in_partition(1, 8, "", "{'symbol':'A','v':2}");
    in_partition(1, 7, "", "{'symbol':'N','v':2}");
    EXPECT("A.v=2 B.v=1 N.v=2");
}

TEST(an_entry_without_key_or_value_is_an_error)
{
    start(PUBLIC, NULL, MERGE);
    keyed("A", NULL);
    keyed("", NULL);
    assert_int_equal(errors("a", "no_value"), 1);
}

TEST(a_message_that_ties_with_the_last_repeat_counts_once)
{
    start_partitioned(PUBLIC, LINES({"field.n", "count of ."}));
    for (uint64_t length = 1; length <= 3; length++) {
        intake_partition_starts(rig.intake, rig.partitions[0], (struct partition_position){0}, 0);
        for (uint64_t offset = 0; offset < length; offset++)
            post(0,
                 (struct message){.partition = rig.partitions[0],
                                  .position = {offset},
                                  .content.time_ms = rig.now.unix_ms - 1000},
                 "{'symbol':'A'}");
    }
    EXPECT("A.n=3 A.partial=true");
}

/* More than one pass takes. */
static void post_long_history(void)
{
    for (uint64_t offset = 0; offset < 3000; offset++) {
        char json[40];
        snprintf(json, sizeof json, "{'symbol':'A','v':%d}", (int)offset);
        post(0,
             (struct message){.partition = rig.partitions[0],
                              .position = {offset},
                              .content.time_ms = rig.now.unix_ms - 60000},
             json);
    }
}

TEST(repeats_that_waited_behind_a_delayed_message_are_not_shown)
{
    start_partitioned((struct stream_options){.name = "s", .delay_ms = 10000}, MERGE);
    post_long_history();
    post(0,
         (struct message){.partition = rig.partitions[0],
                          .position = {3000},
                          .content.time_ms = rig.now.unix_ms},
         "{'symbol':'A','v':'lost'}");
    EXPECT("A.v=2999");
    intake_partition_starts(rig.intake, rig.partitions[0], (struct partition_position){0},
                            rig.now.unix_ms - 60000);
    intake_break(rig.intake, 0);
    assert_false(intake_partition_is_ahead(rig.partitions[0]));
    post_long_history();
    rig.now = (struct moment){rig.now.steady_us + 11000000, rig.now.unix_ms + 11000};
    assert_int_equal(intake_work(rig.intake, rig.now), INTAKE_BUSY);
    assert_int_equal(intake_swap(rig.intake)->record_count, 0);
    EXPECT("A.v=2999");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(sources_share_field_ids_and_replace_only_their_own),
        CASE(a_snapshot_removes_what_its_scope_lacks),
        CASE(a_snapshot_touches_only_its_owner),
        CASE(order_drops_older_updates_for_a_window),
        CASE(a_replay_is_ordered_by_the_brokers_clock),
        CASE(an_older_update_does_not_undo_a_removal),
        CASE(an_outdated_record_stays_in_a_snapshot_and_an_outdated_snapshot_removes_nothing),
        CASE(a_tombstone_names_the_records_last_fed_under_its_key),
        CASE(a_tombstone_does_not_cross_owners),
        CASE(ttl_counts_from_the_newest_message_of_any_source),
        CASE(a_replay_expires_what_a_running_replica_did),
        CASE(max_keys_refuses_only_new_keys),
        CASE(a_stream_takes_a_bounded_number_of_field_names),
        CASE(a_seed_fills_in_only_what_no_live_message_has_settled),
        CASE(an_older_seed_never_replaces_a_live_update),
        CASE(one_record_with_too_many_fields_leaves_names_for_others),
        CASE(a_live_snapshot_outranks_a_load_until_it_is_forgotten),
        CASE(a_load_from_before_a_standstill_brings_back_no_removed_key),
        CASE(a_long_catch_up_is_followed_by_another_while_they_get_shorter),
        CASE(a_load_speaks_for_its_owner_alone),
        CASE(a_full_queue_drops_only_what_cannot_wait),
        CASE(late_messages_keep_the_newest_of_each_field_across_partitions),
        CASE(late_messages_respect_removals_across_partitions),
        CASE(late_messages_keep_the_newest_snapshot_across_partitions),
        CASE(across_partitions_order_by_outranks_timestamps_within_its_window),
        CASE(an_old_list_adds_nothing_and_removes_nothing),
        CASE(a_list_makes_room_before_it_adds),
        CASE(a_key_without_fields_takes_no_room),
        CASE(a_scope_that_is_the_message_key_passes_from_owner_to_owner),
        CASE(a_null_removes_the_members_that_its_source_fed),
        CASE(a_timestamp_far_ahead_freezes_nothing),
        CASE(a_large_message_does_not_overwrite_a_later_one_of_another_source),
        CASE(a_field_that_may_have_expired_is_not_shown_while_a_source_is_away),
        CASE(a_load_is_not_outranked_by_what_has_expired),
        CASE(a_partition_that_is_made_anew_repeats_nothing),
        CASE(a_message_that_ties_with_the_last_repeat_counts_once),
        CASE(repeats_that_waited_behind_a_delayed_message_are_not_shown),
        CASE(an_entry_without_key_or_value_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
