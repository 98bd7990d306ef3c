#include "admission_desk.h"
#include "fanout/admission_room.h"

/* A desk with one seat, which `holder` has. */
static struct desk open_full(const char *secret, struct answer *holder)
{
    static uint64_t seed;
    struct desk desk =
        desk_open(&(struct admission_options){.max_clients = 1, .ticket_secret = secret}, ++seed);
    *holder = desk_ask(&desk, "holder", "");
    assert_true(holder->admitted);
    return desk;
}

static void close_full(struct desk *desk, struct answer *holder)
{
    admission_leave(desk->admission, &holder->seat);
    desk_close(desk);
}

TEST(a_free_seat_is_kept_for_the_first_in_line)
{
    struct answer holder;
    struct desk desk = open_full(NULL, &holder);
    struct answer first = desk_ask(&desk, "", "s1.abc-_~");
    struct answer second = desk_ask(&desk, "", "");
    assert_int_equal(first.position, 1);
    assert_int_equal(second.position, 2);
    admission_leave(desk.admission, &holder.seat);
    assert_false(desk_ask(&desk, "", second.cursor).admitted);
    assert_false(desk_ask(&desk, "", "").admitted);
    first = desk_ask(&desk, "", first.cursor);
    assert_true(first.admitted);
    assert_string_equal(first.cursor, "s1.abc-_~");
    close_full(&desk, &first);
}

TEST(an_abandoned_place_lapses_but_its_ticket_survives_a_tunnel)
{
    struct answer holder;
    struct desk desk = open_full(NULL, &holder);
    struct answer away = desk_ask(&desk, "", "");
    struct answer next = desk_ask(&desk, "", "");
    for (int round = 0; round < 20; round++) {
        desk_pass(&desk, 2200);
        next = desk_ask(&desk, "", next.cursor);
        assert_int_equal(next.position, round == 0 ? 2 : 1);
    }
    assert_int_equal(desk_ask(&desk, "", away.cursor).position, 1);
    assert_int_equal(desk_ask(&desk, "", next.cursor).position, 2);
    desk_pass(&desk, TICKET_LIFE_MS + 1);
    assert_int_equal(desk_ask(&desk, "", "").position, 1);
    assert_int_equal(desk_ask(&desk, "", away.cursor).position, 2);
    close_full(&desk, &holder);
}

TEST(a_changed_borrowed_or_used_ticket_goes_to_the_back_with_its_cursor)
{
    struct answer holder;
    struct desk desk = open_full("shared", &holder);
    struct answer first = desk_ask(&desk, "alice", "c1");
    long back = 2;
    for (size_t i = 1; first.cursor[i] != '.'; i++) {
        struct answer changed = first;
        changed.cursor[i] = changed.cursor[i] == 'A' ? 'B' : 'A';
        changed = desk_ask(&desk, "alice", changed.cursor);
        assert_int_equal(changed.position, back++);
        assert_string_equal(strchr(changed.cursor, '.'), ".c1");
    }
    assert_int_equal(desk_ask(&desk, "bob", first.cursor).position, back++);
    admission_leave(desk.admission, &holder.seat);
    holder = desk_ask(&desk, "alice", first.cursor);
    assert_true(holder.admitted);
    assert_int_equal(desk_ask(&desk, "alice", first.cursor).position, back - 1);
    desk_pass(&desk, TICKET_LIFE_MS);
    assert_int_equal(desk_ask(&desk, "", "").position, 1);
    assert_int_equal(desk_ask(&desk, "alice", first.cursor).position, 2);
    close_full(&desk, &holder);
}

TEST(replicas_honour_arrival_times_only_under_one_secret)
{
    const char *secrets[] = {"shared", "other", NULL};
    for (size_t i = 0; i < COUNT_OF(secrets); i++) {
        struct answer holders[2];
        struct desk one = open_full("shared", &holders[0]);
        struct desk two = open_full(secrets[i], &holders[1]);
        assert_int_equal(desk_ask(&two, "", "").position, 1);
        desk_pass(&one, 500);
        struct answer mover = desk_ask(&one, "", "");
        desk_pass(&two, 1000);
        assert_int_equal(desk_ask(&two, "", "").position, 2);
        assert_int_equal(desk_ask(&two, "", mover.cursor).position, i == 0 ? 2 : 3);
        close_full(&one, &holders[0]);
        close_full(&two, &holders[1]);
    }
}

TEST(a_step_of_the_wall_clock_keeps_the_order)
{
    struct answer holder;
    struct desk desk = open_full(NULL, &holder);
    struct answer first = desk_ask(&desk, "", "");
    desk.now.unix_ms -= 3600000;
    assert_int_equal(desk_ask(&desk, "", "").position, 2);
    desk.now.unix_ms += 7200000;
    assert_int_equal(desk_ask(&desk, "", first.cursor).position, 1);
    close_full(&desk, &holder);
}

TEST(a_cursor_that_cannot_be_an_id_is_not_echoed)
{
    struct answer holder;
    struct desk desk = open_full(NULL, &holder);
    struct answer answer = desk_ask(&desk, "", "x\ndata: {}");
    assert_string_equal(strchr(answer.cursor, '.'), ".~");
    close_full(&desk, &holder);
}

TEST(a_poll_needs_no_seat_and_gets_the_cursor_of_a_ticket)
{
    struct answer holder;
    struct desk desk = open_full(NULL, &holder);
    struct answer waiting = desk_ask(&desk, "", "c7");
    struct answer poll =
        desk_apply(&desk, (struct applicant){TRANSPORT_POLL, .cursor = slice_of(waiting.cursor)});
    assert_true(poll.admitted && !poll.seat.taken);
    assert_string_equal(poll.cursor, "c7");
    close_full(&desk, &holder);
}

TEST(raising_the_rollout_takes_streaming_from_nobody)
{
    enum {
        USERS = 2000
    };
    struct stream_options streams[] = {{.rollout_percent = 0}, {.rollout_percent = 0}};
    struct admission_options options = {.max_clients = 1, .streams = streams, .stream_count = 2};
    struct desk desk = desk_open(&options, 1);
    bool streamed[USERS] = {0};
    for (int percent = 0; percent <= 100; percent += 25) {
        streams[0].rollout_percent = percent;
        admission_configure(desk.admission, &options);
        int count = 0;
        for (int user = 0; user < USERS; user++) {
            char name[16];
            snprintf(name, sizeof name, "user%d", user);
            struct answer answer = desk_ask(&desk, name, "");
            assert_true(answer.admitted || !streamed[user]);
            assert_string_equal(answer.reason, answer.admitted ? "" : "use_polling");
            count += streamed[user] = answer.admitted;
            admission_leave(desk.admission, &answer.seat);
        }
        assert_true(abs(count - USERS * percent / 100) <= (percent % 100 ? 70 : 0));
    }
    assert_false(desk_apply(&desk, (struct applicant){TRANSPORT_SSE, 3, SLICE("a")}).admitted);
    desk_close(&desk);
}

static struct answer ask_from(struct desk *desk, const char *subject, const char *address)
{
    return desk_apply(desk,
                      (struct applicant){TRANSPORT_SSE, 1, slice_of(subject), slice_of(address)});
}

TEST(users_and_addresses_are_counted_while_they_stream)
{
    struct admission_options options = {.max_clients = 9, .max_per_user = 1, .max_per_address = 2};
    struct desk desk = desk_open(&options, 1);
    struct answer open[] = {ask_from(&desk, "alice", "home"), ask_from(&desk, "", "home"),
                            ask_from(&desk, "", "work"), ask_from(&desk, "", "")};
    assert_string_equal(ask_from(&desk, "alice", "work").reason, "too_many_streams");
    assert_string_equal(ask_from(&desk, "bob", "home").reason, "too_many_streams");
    admission_leave(desk.admission, &open[0].seat);
    admission_leave(desk.admission, &open[0].seat);
    open[0] = ask_from(&desk, "alice", "home");
    assert_false(ask_from(&desk, "bob", "home").admitted);
    for (size_t i = 0; i < COUNT_OF(open); i++) {
        assert_true(open[i].admitted);
        admission_leave(desk.admission, &open[i].seat);
    }
    desk_close(&desk);
}

TEST(the_line_stops_growing_at_its_limit)
{
    struct room room;
    struct moment now = {1, 1};
    struct ticket ticket;
    struct wait wait;
    room_init(&room, 1);
    for (size_t i = 0; i < WAITERS_MAX + 10; i++) {
        ticket = (struct ticket){0};
        assert_false(room_ask(&room, &ticket, 0, now, &wait));
    }
    assert_int_equal(line_length(&room.present), WAITERS_MAX);
    assert_int_equal(wait.position, WAITERS_MAX + 1);
    assert_true(room_honours(&room, &ticket, now));
    room_fini(&room);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_free_seat_is_kept_for_the_first_in_line),
        cmocka_unit_test(an_abandoned_place_lapses_but_its_ticket_survives_a_tunnel),
        cmocka_unit_test(a_changed_borrowed_or_used_ticket_goes_to_the_back_with_its_cursor),
        cmocka_unit_test(replicas_honour_arrival_times_only_under_one_secret),
        cmocka_unit_test(a_step_of_the_wall_clock_keeps_the_order),
        cmocka_unit_test(a_cursor_that_cannot_be_an_id_is_not_echoed),
        cmocka_unit_test(a_poll_needs_no_seat_and_gets_the_cursor_of_a_ticket),
        cmocka_unit_test(raising_the_rollout_takes_streaming_from_nobody),
        cmocka_unit_test(users_and_addresses_are_counted_while_they_stream),
        cmocka_unit_test(the_line_stops_growing_at_its_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
