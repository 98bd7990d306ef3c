#include "audit/audit.h"
#include "websocket_session.h"

static void release(struct client_connection *client)
{
    struct server *server = server_of(&client->connection);
    admission_release(server->admission, &client->slot);
    websocket_session_destroy(client->session, server->http);
    client->session = NULL;
    client->hub_client = NULL;
}

static size_t on_receive(struct connection *connection, char *bytes, size_t length)
{
    struct client_connection *client = client_connection_of(connection);
    /* An SSE stream is read only to learn that it has ended. */
    return client->session ? websocket_session_receive(client, bytes, length) : length;
}

static void on_writable(struct connection *connection)
{
    hub_writable(server_of(connection)->hub, client_connection_of(connection)->hub_client,
                 clock_now());
}

static void on_lost(struct connection *connection)
{
    struct client_connection *client = client_connection_of(connection);
    hub_close(server_of(connection)->hub, client->hub_client, CLOSE_LEFT);
    release(client);
}

void client_connection_end_holder(struct server *server, struct slice place)
{
    struct admission_slot *slot = admission_find_holder(server->admission, place);
    if (!slot)
        return;
    struct connection *connection = &CONTAINER_OF(slot, struct client_connection, slot)->connection;
    on_lost(connection);
    connection_close(connection);
}

struct http_server_handlers client_connection_handlers(void (*answer)(struct http_transaction *))
{
    return (struct http_server_handlers){answer, on_receive, on_writable, on_lost};
}

static ptrdiff_t on_write(void *client, struct slice bytes)
{
    return connection_write(client, bytes);
}

static void on_finished(void *client, bool all_sent)
{
    struct connection *connection = client;
    release(client);
    connection->keep_alive = connection->keep_alive && all_sent;
    connection_finish(connection);
}

static void on_ended(void *client, enum close_reason reason)
{
    audit_close(client, reason);
}

static void on_load_owner(void *context, unsigned stream, struct slice owner)
{
    const struct server_hooks *hooks = &((struct server *)context)->setup.hooks;
    hooks->load_owner(hooks->context, stream, owner);
}

struct hub_io client_connection_hub_io(struct server *server)
{
    return (struct hub_io){on_write, on_finished, on_load_owner, server, on_ended};
}
