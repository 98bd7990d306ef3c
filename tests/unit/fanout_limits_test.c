/* What a client that does not read can make the hub keep. */
#include "hub_rig.h"

TEST(a_websocket_that_asks_and_never_reads_is_closed_past_a_megabyte)
{
    struct rig rig;
    struct peer peer;
    rig_init(&rig, 1);
    assert_true(rig_open(&rig, &peer, TRANSPORT_WEBSOCKET, "symbols=A", NULL, ""));
    rig_run(&rig, 20);
    peer.full = true;
    static const char payload[125];
    const size_t fitting = (1 << 20) / (2 + sizeof payload);
    size_t answers = 0;
    for (; peer.client && answers < 2 * fitting; answers++) {
        hub_ping_received(rig.hub, peer.client, (struct slice){payload, sizeof payload}, rig.now);
    }
    assert_in_range(answers, fitting + 1, fitting + 2);
    assert_int_equal(metric_get(metrics_cell(rig.metrics, METRIC_DISCONNECTS, "stalled", NULL)), 1);
    rig_close(&rig, &peer);
    rig_fini(&rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_websocket_that_asks_and_never_reads_is_closed_past_a_megabyte),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
