#include "unit.h"

#include "tickfan/base/buf.h"
#include "tickfan/http/request.h"

#define GET "GET /a HTTP/1.1\r\nHost: h\r\n"
#define POST "POST /a HTTP/1.1\r\nHost: h\r\n"

static struct request_reader *reader;
static struct buf received;
static struct request request;
static struct request_fault fault;
static unsigned continues;

/* Hands over `step` bytes at a time, in a buffer that moves as it grows. */
static enum request_progress feed(struct slice text, size_t step)
{
    enum request_progress progress = REQUEST_PARTIAL;
    buf_fini(&received);
    request_reader_reset(reader);
    continues = 0;
    while (received.len < text.len && progress != REQUEST_WHOLE && progress != REQUEST_BAD) {
        buf_add(&received,
                (struct slice){text.ptr + received.len, MIN(step, text.len - received.len)});
        progress = request_read(reader, received.ptr, received.len, &request, &fault);
        continues += progress == REQUEST_EXPECTS_CONTINUE;
    }
    return progress;
}

static void read_whole(const char *text)
{
    assert_int_equal(feed(slice_of(text), SIZE_MAX), REQUEST_WHOLE);
}

static void assert_text(struct slice actual, const char *expected)
{
    if (!slice_is(actual, expected))
        fail_msg("\"%.*s\" is not \"%s\"", SLICE_ARG(actual), expected);
}

/* 0 for a request that is taken. */
static void assert_status(struct slice text, int status)
{
    static const size_t steps[] = {1, 7, SIZE_MAX};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        enum request_progress progress = feed(text, steps[i]);
        int actual = progress == REQUEST_BAD ? fault.status : progress == REQUEST_WHOLE ? 0 : -1;
        if (actual != status)
            fail_msg("%d, not %d, in steps of %zu: %.200s", actual, status, steps[i], text.ptr);
    }
}

TEST(reads_the_same_in_pieces_of_any_size)
{
    const char *text = "POST /prices/stream?symbols=A,B#top HTTP/1.1\r\nhOsT: h\r\nEmpty:\r\n"
                       "X-Two: \t a b \r\nTransfer-Encoding: Chunked\r\n\r\n"
                       "3\r\n{\"a\r\n4;x=y\r\n\":1}\r\n0\r\nX-Two: trailer\r\n\r\n";
    for (size_t step = 1; step <= strlen(text); step++) {
        assert_int_equal(feed(slice_of(text), step), REQUEST_WHOLE);
        assert_int_equal(request.method, METHOD_POST);
        assert_text(request.path, "/prices/stream");
        assert_text(request.query, "symbols=A,B");
        assert_text(request.body, "{\"a\":1}");
        assert_text(request_header(&request, SLICE("x-two")), "a b");
        assert_text(request_header(&request, SLICE("empty")), "");
        assert_int_equal(request.length, strlen(text));
    }
}

TEST(stops_before_a_pipelined_request)
{
    read_whole(POST "Content-Length: 2\r\n\r\n{}" GET "\r\n");
    assert_text(request.body, "{}");
    assert_text(slice_skip(buf_slice(&received), request.length), GET "\r\n");
}

TEST(takes_requests_as_people_type_them)
{
    read_whole("\r\nGET /a?s=\xd9\x81\xd9\x88,^X|Y HTTP/1.0\n\n");
    assert_text(request.query, "s=\xd9\x81\xd9\x88,^X|Y");
    read_whole("GET http://h:80/a/b?c HTTP/1.1\r\nHost: h\r\n\r\n");
    assert_text(request.path, "/a/b");
}

TEST(keeps_alive_only_from_version_1_1)
{
    read_whole(GET "\r\n");
    assert_true(request.keep_alive);
    read_whole(GET "Connection: TE, Close\r\n\r\n");
    assert_false(request.keep_alive);
    read_whole("GET /a HTTP/1.0\r\nConnection: keep-alive\r\n\r\n");
    assert_false(request.keep_alive);
}

TEST(ignores_upgrades_other_than_websocket)
{
    read_whole(POST "Connection: Upgrade\r\nUpgrade: h2c\r\nContent-Length: 2\r\n\r\n{}");
    assert_false(request.websocket);
    assert_text(request.body, "{}");
    read_whole(GET "Connection: keep-alive, Upgrade\r\nUpgrade: WebSocket\r\n\r\n");
    assert_true(request.websocket);
}

TEST(asks_once_for_a_body_that_is_held_back)
{
    const char *text = POST "Expect: 100-Continue\r\nContent-Length: 4\r\n\r\nbody";
    assert_int_equal(feed(slice_of(text), 1), REQUEST_WHOLE);
    assert_int_equal(continues, 1);
    assert_status(SLICE(POST "Expect: more\r\n\r\n"), 417);
}

TEST(refuses_what_a_proxy_might_read_otherwise)
{
    static const char *const texts[] = {
        "GET /a\r\n\r\n",
        "GET /a HTTP/2.0\r\nHost: h\r\n\r\n",
        "GET /a b HTTP/1.1\r\nHost: h\r\n\r\n",
        "GET /a HTTP/1.1\r\n\r\n",
        "\x16\x03\x01",
        GET "Host: other\r\n\r\n",
        GET "Name : value\r\n\r\n",
        GET "Name: one\r\n two\r\n\r\n",
        GET "Name:\r\n\ttwo\r\n\r\n",
        GET "Name: \x01\r\n\r\n",
        GET "Name: a\rOther: b\r\n\r\n",
        GET "Authorization: a\r\nAuthorization: b\r\n\r\n",
        GET "Origin: a\r\nOrigin: b\r\n\r\n",
        POST "Content-Length: 1\r\nContent-Length: 2\r\n\r\nab",
        POST "Content-Length: -1\r\n\r\n",
        POST "Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
        POST "Transfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n",
        POST "Transfer-Encoding: chunked\r\n\r\nzz\r\n",
        "POST /a HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_status(slice_of(texts[i]), 400);
}

static void assert_repeated(const char *before, const char *unit, size_t count, const char *after,
                            int status)
{
    struct buf text = {0};
    buf_add_text(&text, before);
    for (size_t i = 0; i < count; i++)
        buf_add_text(&text, unit);
    buf_add_text(&text, after);
    assert_status(slice_of(buf_text(&text)), status);
    buf_fini(&text);
}

TEST(each_limit_holds_to_the_byte)
{
    size_t padding = REQUEST_HEAD_BYTES_MAX - strlen(GET "X: \r\n\r\n");
    for (unsigned over = 0; over <= 1; over++) {
        assert_repeated("GET ", "/", REQUEST_TARGET_BYTES_MAX + over, " HTTP/1.0\r\n\r\n",
                        over ? 414 : 0);
        assert_repeated(GET "X: ", "x", padding + over, "\r\n\r\n", over ? 431 : 0);
        assert_repeated(GET, "X: y\r\n", REQUEST_HEADERS_MAX - 1 + over, "\r\n", over ? 431 : 0);
        assert_repeated(POST "Transfer-Encoding: chunked\r\n\r\n40000\r\n", "x",
                        REQUEST_BODY_BYTES_MAX, over ? "\r\n1\r\nx" : "\r\n0\r\n\r\n",
                        over ? 413 : 0);
    }
    assert_repeated(POST "Content-Length: 262144\r\n\r\n", "x", REQUEST_BODY_BYTES_MAX, "", 0);
    assert_status(SLICE(POST "Content-Length: 262145\r\n\r\n"), 413);
    assert_repeated(POST "Transfer-Encoding: chunked\r\n\r\n", "1\r\nx\r\n", 100000, "", 413);
}

TEST(finds_a_cookie_by_its_whole_name)
{
    read_whole(GET "Cookie: my_t=no; t=; flag\r\nCookie: a=b=c;t = \"yes\" ; t=later\r\n\r\n");
    assert_text(request_cookie(&request, "t"), "yes");
    assert_text(request_cookie(&request, "a"), "b=c");
    assert_text(request_cookie(&request, "flag"), "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_the_same_in_pieces_of_any_size),
        cmocka_unit_test(stops_before_a_pipelined_request),
        cmocka_unit_test(takes_requests_as_people_type_them),
        cmocka_unit_test(keeps_alive_only_from_version_1_1),
        cmocka_unit_test(ignores_upgrades_other_than_websocket),
        cmocka_unit_test(asks_once_for_a_body_that_is_held_back),
        cmocka_unit_test(refuses_what_a_proxy_might_read_otherwise),
        cmocka_unit_test(each_limit_holds_to_the_byte),
        cmocka_unit_test(finds_a_cookie_by_its_whole_name),
    };
    reader = request_reader_create();
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    request_reader_destroy(reader);
    buf_fini(&received);
    return failures;
}
