/* The numbers of a cursor, put behind the real tags, which a fuzzer would never guess. */
#include "../unit/hub_rig.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const char query[] = "streams=prices,orders&compact=1";
static struct rig rig;
static struct buf tags[2];

static void prepare(void)
{
    rig_init(&rig, 1);
    rig_set(&rig, PRICES, "", "AAPL", 1);
    for (uint32_t i = 0; i < 150; i++)
        batch_notify(&rig.batch, &(struct notice){NOTICE_EVENT,
                                                  ORDERS,
                                                  SLICE("ann"),
                                                  SLICE("K"),
                                                  1 + i % 3,
                                                  {i},
                                                  SLICE("id"),
                                                  false,
                                                  SLICE("{}")});
    rig_run(&rig, 5);
    struct peer peer;
    REQUIRE(rig_open(&rig, &peer, TRANSPORT_SSE, query, "ann", NULL));
    struct slice cursor = slice_of(peer_last_id(&peer));
    for (size_t i = 0; i < COUNT_OF(tags); i++) {
        struct slice part = slice_cut(&cursor, '.');
        /* A tag ends at the first character that says no more follow. */
        part.len = 2 + strcspn(part.ptr + 1, "0123456789abcdefghijklmnopqrstuv");
        buf_add(&tags[i], part);
    }
    rig_close(&rig, &peer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!rig.hub)
        prepare();
    struct slice rest = {(const char *)data, size};
    struct buf cursor = {0};
    buf_add(&cursor, buf_slice(&tags[0]));
    buf_add(&cursor, slice_cut(&rest, '.'));
    buf_add_char(&cursor, '.');
    buf_add(&cursor, buf_slice(&tags[1]));
    buf_add(&cursor, rest);
    struct peer peer;
    REQUIRE(rig_open(&rig, &peer, TRANSPORT_POLL, query, "ann", buf_text(&cursor)));
    REQUIRE(!peer.client && peer_got(&peer, "\"next_poll_ms\""));
    rig_close(&rig, &peer);
    buf_fini(&cursor);
    return 0;
}
