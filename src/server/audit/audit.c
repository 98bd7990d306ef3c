#include "audit.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <stdlib.h>

#include "audit_output.h"
#include "tickfan/base/random.h"
#include "tickfan/base/text.h"

struct audited_stream {
    uint64_t id; /* random, so that replicas' lines can be put together */
    int64_t opened_us;
    bool has_address;
    struct in6_addr address;
    char subject[];
};

static struct buf begin_line(const struct audited_stream *audited, const char *event)
{
    struct buf line = {0};
    buf_printf(&line, "{\"time\":%" PRId64 ",\"event\":\"%s\",\"id\":\"%016" PRIx64 "\",\"sub\":",
               clock_now().unix_ms, event, audited->id);
    text_add_json(&line, slice_of(audited->subject));
    char address[INET6_ADDRSTRLEN] = "";
    if (audited->has_address && IN6_IS_ADDR_V4MAPPED(&audited->address))
        inet_ntop(AF_INET, &audited->address.s6_addr[12], address, sizeof address);
    else if (audited->has_address)
        inet_ntop(AF_INET6, &audited->address, address, sizeof address);
    buf_printf(&line, ",\"address\":\"%s\"", address);
    return line;
}

static void end_line(struct server *server, struct buf *line)
{
    buf_add_text(line, "}\n");
    if (!server->audit_output)
        server->audit_output = audit_output_create();
    audit_output_add(server->audit_output, buf_slice(line));
    buf_fini(line);
}

static void write_view(struct server *server, const struct audited_stream *audited,
                       const char *event, const struct view *view)
{
    struct buf line = begin_line(audited, event);
    json_t *streams = hub_describe_view(server->hub, view);
    buf_add_text(&line, ",\"streams\":");
    json_add_document(&line, streams);
    json_decref(streams);
    end_line(server, &line);
}

void audit_request(struct client_connection *client, enum transport transport,
                   const struct view *view, struct slice subject, const struct in6_addr *address)
{
    struct server *server = server_of(&client->connection);
    if (!server->setup.options->audit)
        return;
    struct audited_stream *audited = mem_zalloc(1, sizeof *audited + subject.len + 1);
    audited->id = random_seed();
    audited->opened_us = clock_steady_us();
    audited->has_address = address != NULL;
    if (address)
        audited->address = *address;
    if (subject.len)
        memcpy(audited->subject, subject.ptr, subject.len);
    if (transport == TRANSPORT_POLL || transport == TRANSPORT_SNAPSHOT) {
        write_view(server, audited, transport == TRANSPORT_POLL ? "poll" : "snapshot", view);
        free(audited);
    } else {
        write_view(server, audited, "open", view);
        client->audited = audited;
    }
}

void audit_view(struct client_connection *client, const struct view *view, struct slice subject,
                const struct in6_addr *address)
{
    if (client->audited)
        write_view(server_of(&client->connection), client->audited, "view", view);
    else
        audit_request(client, TRANSPORT_WEBSOCKET, view, subject, address);
}

void audit_close(struct client_connection *client, enum close_reason reason)
{
    if (!client->audited)
        return;
    struct buf line = begin_line(client->audited, "close");
    buf_printf(&line, ",\"duration_ms\":%" PRId64 ",\"reason\":\"%s\"",
               (clock_steady_us() - client->audited->opened_us) / 1000, close_reason_name(reason));
    end_line(server_of(&client->connection), &line);
    free(client->audited);
    client->audited = NULL;
}
