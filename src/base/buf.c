#include "tickfan/base/buf.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void buf_fini(struct buf *buf)
{
    free(buf->ptr);
    *buf = (struct buf){0};
}

void buf_grow(struct buf *buf, size_t extra)
{
    REQUIRE(extra < SIZE_MAX / 4);
    buf->capacity = MAX(buf->len + extra + 1, buf->capacity * 2);
    buf->ptr = mem_resize(buf->ptr, buf->capacity, 1);
}

void buf_printf(struct buf *buf, const char *format, ...)
{
    for (size_t needed = 64;;) {
        char *end = buf_reserve(buf, needed);
        size_t room = buf->capacity - buf->len;
        va_list arguments;
        va_start(arguments, format);
        needed = (size_t)vsnprintf(end, room, format, arguments);
        va_end(arguments);
        if (needed < room) {
            buf->len += needed;
            return;
        }
    }
}

void buf_insert(struct buf *buf, size_t offset, struct slice s)
{
    REQUIRE(offset <= buf->len);
    if (s.len == 0)
        return;
    buf_reserve(buf, s.len);
    memmove(buf->ptr + offset + s.len, buf->ptr + offset, buf->len - offset);
    memcpy(buf->ptr + offset, s.ptr, s.len);
    buf->len += s.len;
}

void buf_consume(struct buf *buf, size_t count)
{
    REQUIRE(count <= buf->len);
    buf->len -= count;
    if (count && buf->len)
        memmove(buf->ptr, buf->ptr + count, buf->len);
}

const char *buf_text(struct buf *buf)
{
    *buf_reserve(buf, 1) = '\0';
    return buf->ptr;
}
