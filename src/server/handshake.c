#include "session.h"

#include "tickfan/http/websocket.h"

bool session_check_handshake(const struct exchange *exchange, struct refusal *refusal)
{
    const struct request *request = exchange->request;
    if (request->method != METHOD_GET || request->body.len > 0 ||
        !request_header_lists(request, SLICE("connection"), "upgrade"))
        return refusal_set(refusal, 400, "bad_handshake",
                           "a WebSocket opens with GET, no body and Connection: Upgrade, which a "
                           "proxy must pass on");
    if (!slice_is(request_header(request, SLICE("sec-websocket-version")), "13"))
        return refusal_set(refusal, 426, "bad_handshake", "use Sec-WebSocket-Version: 13");
    if (!websocket_key_is_valid(request_header(request, SLICE("sec-websocket-key"))))
        return refusal_set(refusal, 400, "bad_handshake",
                           "Sec-WebSocket-Key must be 16 bytes in base64");
    /* Browsers apply no CORS to a WebSocket, so this check is all there is. */
    if (exchange->standing == ORIGIN_FOREIGN)
        return refusal_set(refusal, 403, "origin_not_allowed", "add %.*s to `origins`",
                           SLICE_ARG(exchange->origin));
    return true;
}

void session_start_head(struct exchange *exchange)
{
    const struct request *request = exchange->request;
    exchange->connection->lingers = true; /* the peer answers our close frame */
    exchange_start_head(exchange, RESPONSE_101);
    buf_add_text(exchange->head, "Upgrade: websocket\r\nConnection: Upgrade\r\n");
    websocket_add_accept(exchange->head, request_header(request, SLICE("sec-websocket-key")));
    if (request_header_lists(request, SLICE("sec-websocket-protocol"), "tickfan"))
        buf_add_text(exchange->head, "Sec-WebSocket-Protocol: tickfan\r\n");
}
