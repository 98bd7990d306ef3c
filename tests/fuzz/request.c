/* A request must read the same whole as in pieces, and nothing in it may break a header line. */
#include "tickfan/http/request.h"
#include "server/transport/address.h"
#include "server/transport/origin.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void use_headers(const struct request *request, struct buf *summary)
{
    static const char *const names[] = {"host", "origin", "x-forwarded-for", "authorization"};
    static const char *const trusted[] = {"unix", "10.0.0.0/8"};
    struct slice values[COUNT_OF(names)];
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        values[i] = request_header(request, slice_of(names[i]));
        for (size_t at = 0; at < values[i].len; at++)
            REQUIRE(values[i].ptr[at] != '\r' && values[i].ptr[at] != '\n');
        buf_printf(summary, "%.*s\n", SLICE_ARG(values[i]));
    }
    buf_add(summary, request_cookie(request, "tickfan_token"));

    const struct sockaddr_storage peer = {.ss_family = AF_UNIX};
    struct proxies proxies;
    struct in6_addr client;
    proxies_init(&proxies, (struct text_list){trusted, COUNT_OF(trusted)});
    proxies_find_client(&proxies, &peer, values[2], &client);
    proxies_fini(&proxies);
    origin_classify((struct text_list){0}, values[1], values[0]);
}

/* Empty unless the request is taken. */
static struct buf summarize(struct slice input, size_t step)
{
    struct request_reader *reader = request_reader_create();
    enum request_progress progress = REQUEST_PARTIAL;
    struct buf received = {0};
    struct buf summary = {0};
    struct request request;
    struct request_fault fault;
    while (received.len < input.len && progress != REQUEST_WHOLE && progress != REQUEST_BAD) {
        buf_add(&received,
                (struct slice){input.ptr + received.len, MIN(step, input.len - received.len)});
        progress = request_read(reader, received.ptr, received.len, &request, &fault);
    }
    if (progress == REQUEST_WHOLE || progress == REQUEST_BAD)
        use_headers(&request, &summary);
    if (progress == REQUEST_WHOLE) {
        REQUIRE(request.length > 0 && request.length <= received.len);
        buf_printf(&summary, "%u %zu %.*s?%.*s ", request.method, request.length,
                   SLICE_ARG(request.path), SLICE_ARG(request.query));
        buf_add(&summary, request.body);
    } else {
        summary.len = 0;
    }
    buf_fini(&received);
    request_reader_destroy(reader);
    return summary;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct slice input = {(const char *)data, size};
    struct buf whole = summarize(input, SIZE_MAX);
    struct buf pieces = summarize(input, 1 + size % 7);
    REQUIRE(slice_equal(buf_slice(&whole), buf_slice(&pieces)));
    buf_fini(&whole);
    buf_fini(&pieces);
    return 0;
}
