/* When a poll is told to come back. */
#include <stdlib.h>

#include "hub_rig.h"

static struct rig rig;

static int set_up(void **state)
{
    (void)state;
    rig_init(&rig, 1);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    rig_fini(&rig);
    return 0;
}

static void expect_delay(const char *query, bool overloaded, long expected_ms)
{
    struct arena arena = {0};
    struct peer peer = {0};
    struct hub_opening opening = {&peer, SLICE(""), SLICE(""), .overloaded = overloaded,
                                  .handle = &peer.client};
    hub_open(rig.hub, rig_view(&rig, &arena, TRANSPORT_POLL, query, NULL), &opening, rig.now);
    const char *member = strstr(buf_text(&peer.got), "\"next_poll_ms\":");
    assert_non_null(member);
    assert_in_range(strtol(strchr(member, ':') + 1, NULL, 10), expected_ms * 9 / 10,
                    expected_ms * 11 / 10);
    rig_close(&rig, &peer);
    arena_fini(&arena);
}

static void trade(const char *symbol, int last)
{
    rig_set(&rig, PRICES, "", symbol, last);
    rig_run(&rig, 1);
}

TEST(the_delay_follows_the_view_and_not_the_stream)
{
    trade("QUIET", 1);
    expect_delay("symbols=QUIET", false, 2000);
    rig_run(&rig, 6000);
    trade("BUSY", 1);
    expect_delay("symbols=BUSY", false, 2000);
    expect_delay("symbols=QUIET", false, 10000);
    trade("QUIET", 2);
    expect_delay("symbols=QUIET", false, 2000);
}

TEST(an_overloaded_server_asks_for_30_s)
{
    trade("BUSY", 1);
    expect_delay("symbols=BUSY", true, 30000);
}

TEST(so_does_one_with_no_source_and_no_data)
{
    rig.batch.sources[PRICES] = (struct source_status){SOURCE_STALE, true, true};
    rig_run(&rig, 1);
    expect_delay("", false, 30000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(the_delay_follows_the_view_and_not_the_stream, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(an_overloaded_server_asks_for_30_s, set_up, tear_down),
        cmocka_unit_test_setup_teardown(so_does_one_with_no_source_and_no_data, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
