#include "tickfan/http/websocket.h"

#include <ctype.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

enum {
    HEADER_BYTES_MAX = 10,
    KEY_BYTES = 24,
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

bool websocket_key_is_valid(struct slice key)
{
    if (key.len != KEY_BYTES || !slice_is(slice_skip(key, KEY_BYTES - 2), "=="))
        return false;
    for (size_t i = 0; i < KEY_BYTES - 2; i++) {
        if (!isalnum((unsigned char)key.ptr[i]) && key.ptr[i] != '+' && key.ptr[i] != '/')
            return false;
    }
    return true;
}

void websocket_add_accept(struct buf *out, struct slice key)
{
    unsigned char salted[] = "........................258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
    unsigned char digest[SHA_DIGEST_LENGTH];
    unsigned char text[2 * SHA_DIGEST_LENGTH];
    REQUIRE(key.len == KEY_BYTES);
    memcpy(salted, key.ptr, KEY_BYTES);
    SHA1(salted, sizeof salted - 1, digest);
    EVP_EncodeBlock(text, digest, sizeof digest);
    buf_printf(out, "Sec-WebSocket-Accept: %s\r\n", text);
}
