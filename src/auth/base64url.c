#include "tickfan/auth/base64url.h"

/* OpenSSL's decoder knows only the other alphabet, and lets one value have many spellings. */
static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

void base64url_add(struct buf *out, struct slice bytes)
{
    unsigned held = 0;
    unsigned bits = 0;
    for (size_t i = 0; i < bytes.len; i++) {
        held = held << 8 | (unsigned char)bytes.ptr[i];
        for (bits += 8; bits >= 6; bits -= 6)
            buf_add_char(out, alphabet[held >> (bits - 6) & 63]);
    }
    if (bits)
        buf_add_char(out, alphabet[held << (6 - bits) & 63]);
}

bool base64url_decode_to(struct slice text, char *out, size_t *length)
{
    unsigned held = 0;
    unsigned bits = 0;
    *length = 0;
    for (size_t i = 0; i < text.len; i++) {
        const char *found = text.ptr[i] ? strchr(alphabet, text.ptr[i]) : NULL;
        if (!found)
            return false;
        held = held << 6 | (unsigned)(found - alphabet);
        bits += 6;
        if (bits >= 8) {
            bits -= 8;
            out[(*length)++] = (char)(held >> bits);
        }
    }
    return bits < 6 && (held & ((1U << bits) - 1)) == 0;
}

bool base64url_decode(struct slice text, struct arena *arena, struct slice *bytes)
{
    char *out = arena_alloc(arena, text.len + 1);
    bytes->ptr = out;
    return base64url_decode_to(text, out, &bytes->len);
}
