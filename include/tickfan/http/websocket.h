/* WebSocket (RFC 6455) from the server's side, without extensions. */
#pragma once

#include "tickfan/base/buf.h"

enum websocket_opcode {
    WEBSOCKET_CONTINUATION = 0,
    WEBSOCKET_TEXT = 1,
    WEBSOCKET_BINARY = 2,
    WEBSOCKET_CLOSE = 8,
    WEBSOCKET_PING = 9,
    WEBSOCKET_PONG = 10,
};

enum websocket_code {
    WEBSOCKET_NORMAL = 1000,
    WEBSOCKET_GOING_AWAY = 1001,
    WEBSOCKET_PROTOCOL_ERROR = 1002,
    WEBSOCKET_UNSUPPORTED_DATA = 1003,
    WEBSOCKET_INVALID_TEXT = 1007,
    WEBSOCKET_POLICY_VIOLATION = 1008,
    WEBSOCKET_TOO_BIG = 1009,
};

void websocket_add_frame(struct buf *out, enum websocket_opcode opcode, struct slice payload);
/* Makes a frame of the bytes from `start` on, by inserting its header before them. */
void websocket_wrap(struct buf *out, size_t start, enum websocket_opcode opcode);
void websocket_add_close(struct buf *out, uint16_t code);
