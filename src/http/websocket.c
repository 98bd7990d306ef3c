#include "tickfan/http/websocket.h"

enum {
    HEADER_BYTES_MAX = 10
};

static struct slice make_header(char *header, enum websocket_opcode opcode, uint64_t length)
{
    size_t extra = length < 126 ? 0 : length <= UINT16_MAX ? 2 : 8;
    header[0] = (char)(0x80 | opcode);
    header[1] = (char)(extra == 0 ? length : extra == 2 ? 126 : 127);
    for (size_t i = 0; i < extra; i++)
        header[2 + i] = (char)(length >> (8 * (extra - 1 - i)));
    return (struct slice){header, 2 + extra};
}

void websocket_add_frame(struct buf *out, enum websocket_opcode opcode, struct slice payload)
{
    char header[HEADER_BYTES_MAX];
    buf_add(out, make_header(header, opcode, payload.len));
    buf_add(out, payload);
}

void websocket_wrap(struct buf *out, size_t start, enum websocket_opcode opcode)
{
    char header[HEADER_BYTES_MAX];
    buf_insert(out, start, make_header(header, opcode, out->len - start));
}

void websocket_add_close(struct buf *out, uint16_t code)
{
    const char payload[] = {(char)(code >> 8), (char)code};
    websocket_add_frame(out, WEBSOCKET_CLOSE, (struct slice){payload, sizeof payload});
}
