#include "tickfan/base/fold.h"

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

/* Returns whether the text is all ASCII, and so needs no more than this. */
static bool fold_as_ascii(char *folded, struct slice text)
{
    unsigned bits = 0;
    for (size_t i = 0; i < text.len; i++) {
        bits |= (unsigned char)text.ptr[i];
        folded[i] = (char)fold_ascii((unsigned char)text.ptr[i]);
    }
    return bits < 0x80;
}

int fold_compare(struct slice text, struct slice folded)
{
    for (size_t i = 0; i < MIN(text.len, folded.len); i++) {
        int order = fold_ascii((unsigned char)text.ptr[i]) - (unsigned char)folded.ptr[i];
        if (order)
            return order;
    }
    return (text.len > folded.len) - (text.len < folded.len);
}

/* Leaves code points in `room` and returns their count, which is negative for invalid UTF-8. */
static ptrdiff_t normalize(struct buf *room, struct slice text)
{
    const utf8proc_option_t options =
        UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD;
    for (ptrdiff_t capacity = (ptrdiff_t)text.len;;) {
        int32_t *codes = (void *)buf_reserve(room, (size_t)capacity * sizeof *codes);
        ptrdiff_t count = utf8proc_decompose((const uint8_t *)text.ptr, (ptrdiff_t)text.len, codes,
                                             capacity, options);
        if (count <= capacity)
            return count < 0 ? count : utf8proc_normalize_utf32(codes, count, options);
        capacity = count;
    }
}

struct slice fold_text(struct buf *room, struct slice text)
{
    room->len = 0;
    if (fold_as_ascii(buf_reserve(room, text.len), text))
        return (struct slice){room->ptr, text.len};
    ptrdiff_t count = normalize(room, text);
    if (count < 0) {
        fold_as_ascii(room->ptr, text);
        return (struct slice){room->ptr, text.len};
    }
    /* In place: no character takes more bytes than its code point did. */
    for (size_t i = 0; i < (size_t)count; i++) {
        int32_t code;
        memcpy(&code, room->ptr + i * sizeof code, sizeof code);
        if (code != ZWNJ)
            room->len +=
                (size_t)utf8proc_encode_char(fold_letter(code), (uint8_t *)room->ptr + room->len);
    }
    return buf_slice(room);
}

struct slice fold_key(struct arena *arena, struct slice key)
{
    char *ascii = arena_alloc(arena, key.len);
    if (fold_as_ascii(ascii, key))
        return (struct slice){ascii, key.len};
    struct buf room = {0};
    struct slice folded = arena_copy(arena, fold_text(&room, key));
    buf_fini(&room);
    return folded;
}
