/* A growing byte buffer. All zeros is an empty one. */
#pragma once

#include "tickfan/base/slice.h"

struct buf {
    char *ptr;
    size_t len;
    size_t capacity;
};

void buf_fini(struct buf *buf);
void buf_grow(struct buf *buf, size_t extra);

/* Returns where the next `extra` bytes go; the caller adds what it wrote to `len`. */
static inline char *buf_reserve(struct buf *buf, size_t extra)
{
    if (buf->capacity - buf->len <= extra)
        buf_grow(buf, extra);
    return buf->ptr + buf->len;
}

static inline void buf_add(struct buf *buf, struct slice s)
{
    if (s.len == 0)
        return;
    memcpy(buf_reserve(buf, s.len), s.ptr, s.len);
    buf->len += s.len;
}

static inline void buf_add_text(struct buf *buf, const char *text)
{
    buf_add(buf, (struct slice){text, strlen(text)});
}

static inline void buf_add_char(struct buf *buf, char c)
{
    *buf_reserve(buf, 1) = c;
    buf->len++;
}

/* Lasts until the buffer is next written to. */
static inline struct slice buf_slice(const struct buf *buf)
{
    return (struct slice){buf->ptr, buf->len};
}

PRINTF_LIKE(2, 3) void buf_printf(struct buf *buf, const char *format, ...);
/* Opens a gap at `offset` and fills it. `s` must not point into the buffer. */
void buf_insert(struct buf *buf, size_t offset, struct slice s);
/* Removes the first `count` bytes. */
void buf_consume(struct buf *buf, size_t count);
/* The contents followed by a NUL that `len` does not count. */
const char *buf_text(struct buf *buf);
