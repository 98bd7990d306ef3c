/* The audit trail: a line for each thing that a token's holder is given. */
#pragma once

#include "../state.h"

/* Writes `open`, `poll` or `snapshot`, if audit is on. `address` is NULL if it is not known. */
void audit_request(struct client_connection *client, enum transport transport,
                   const struct view *view, struct slice subject, const struct in6_addr *address);
/* For a WebSocket with a token. Writes `open` if it had none before, or audit was off. */
void audit_view(struct client_connection *client, const struct view *view, struct slice subject,
                const struct in6_addr *address);
/* Writes nothing unless the stream's `open` was written. */
void audit_close(struct client_connection *client, enum close_reason reason);
