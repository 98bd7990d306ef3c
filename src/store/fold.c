#include "tickfan/store/fold.h"

#include <stdlib.h>
#include <utf8proc.h>

enum {
    ZWNJ = 0x200c
};

static int32_t fold_ascii(int32_t code)
{
    if (code >= 'A' && code <= 'Z')
        return code - 'A' + 'a';
    return code == '+' ? ' ' : code;
}

static int32_t fold_letter(int32_t code)
{
    if (code == 0x064a || code == 0x0649)
        return 0x06cc;
    if (code == 0x0643)
        return 0x06a9;
    if ((code >= 0x0660 && code <= 0x0669) || (code >= 0x06f0 && code <= 0x06f9))
        return '0' + (code & 0xf);
    return fold_ascii(code);
}

static struct slice fold_normalized(struct arena *arena, const uint8_t *text, ptrdiff_t length)
{
    uint8_t *folded = arena_alloc(arena, (size_t)length);
    ptrdiff_t written = 0;
    for (ptrdiff_t read = 0; read < length;) {
        int32_t code;
        read += utf8proc_iterate(text + read, length - read, &code);
        if (code != ZWNJ)
            written += utf8proc_encode_char(fold_letter(code), folded + written);
    }
    return (struct slice){(const char *)folded, (size_t)written};
}

struct slice fold_key(struct arena *arena, struct slice key)
{
    char *ascii = arena_alloc(arena, key.len);
    unsigned bits = 0;
    for (size_t i = 0; i < key.len; i++) {
        bits |= (unsigned char)key.ptr[i];
        ascii[i] = (char)fold_ascii((unsigned char)key.ptr[i]);
    }
    struct slice folded = {ascii, key.len};
    if (bits < 0x80)
        return folded;
    uint8_t *normalized = NULL;
    ptrdiff_t length =
        utf8proc_map((const uint8_t *)key.ptr, (ptrdiff_t)key.len, &normalized,
                     UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD);
    if (length >= 0)
        folded = fold_normalized(arena, normalized, length);
    free(normalized);
    return folded;
}
