#include "sink.h"

#include <errno.h>

enum {
    UNSENT_BYTES_MAX = 64 * 1024 * 1024
};

void sink_init(struct sink *sink)
{
    static const char *const names[] = {"redis", "redis-json", "nchan", "nchan-one", "centrifugo"};
    const char *name = tool_text("sink", "redis");
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcmp(name, names[i]) == 0) {
            *sink = (struct sink){(enum sink_type)i, tool_connect(tool_text("address", NULL))};
            return;
        }
    }
    tool_fail("no sink is called %s", name);
}

static void post_body(struct sink *sink, const char *folder, const char *name)
{
    buf_printf(&sink->unsent,
               "POST /%s/%s HTTP/1.1\r\nHost: bench\r\nContent-Type: application/json\r\n"
               "Content-Length: %zu\r\n\r\n",
               folder, name, sink->body.len);
    buf_add(&sink->unsent, buf_slice(&sink->body));
    sink->body.len = 0;
}

static void publish_body(struct sink *sink)
{
    tool_add_redis_publish(&sink->unsent, SLICE("feed"), buf_slice(&sink->body));
    sink->body.len = 0;
}

static void add_object(struct buf *out, const struct workload *workload, size_t key)
{
    buf_add_char(out, '{');
    workload_add_member(workload, key, out);
    buf_add_char(out, '}');
}

void sink_add(struct sink *sink, const struct workload *workload, size_t key)
{
    struct buf *body = &sink->body;
    sink->channel.len = 0;
    workload_add_key(workload, key, &sink->channel);
    switch (sink->type) {
    case SINK_REDIS:
        workload_add_message(workload, key, body);
        publish_body(sink);
        break;
    case SINK_REDIS_JSON:
        add_object(body, workload, key);
        publish_body(sink);
        break;
    case SINK_NCHAN:
        add_object(body, workload, key);
        post_body(sink, "pub", buf_text(&sink->channel));
        break;
    case SINK_NCHAN_ONE:
        buf_add_char(body, body->len > 0 ? ',' : '{');
        workload_add_member(workload, key, body);
        break;
    case SINK_CENTRIFUGO:
        buf_printf(body, "%s{\"publish\":{\"channel\":\"%s\",\"data\":",
                   body->len > 0 ? "," : "{\"commands\":[", buf_text(&sink->channel));
        add_object(body, workload, key);
        buf_add_text(body, "}}");
        break;
    }
}

static void end_batch(struct sink *sink)
{
    if (sink->type == SINK_NCHAN_ONE) {
        buf_add_char(&sink->body, '}');
        post_body(sink, "pub", "all");
    } else {
        buf_add_text(&sink->body, "]}");
        post_body(sink, "api", "batch");
    }
}

static void discard_replies(struct sink *sink)
{
    char replies[65536];
    ssize_t size = 0;
    do
        size = recv(sink->fd, replies, sizeof replies, MSG_DONTWAIT);
    while (size == sizeof replies);
    if (size == 0 || (size < 0 && errno != EAGAIN))
        tool_fail("the server closed the publisher's connection");
}

void sink_flush(struct sink *sink)
{
    if (sink->body.len > 0)
        end_batch(sink);
    discard_replies(sink);
    if (sink->unsent.len == 0)
        return;
    ssize_t sent = send(sink->fd, sink->unsent.ptr, sink->unsent.len, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent > 0)
        buf_consume(&sink->unsent, (size_t)sent);
    if (sink->unsent.len > UNSENT_BYTES_MAX)
        tool_fail("the server has stopped taking updates");
}
