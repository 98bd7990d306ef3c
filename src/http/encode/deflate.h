/* A deflate (RFC 1951) writer for a stream of frames, at a fraction of zlib's time and memory.
 *
 * Any bytes come out right, but only text shaped like our frames gets much smaller. */
#pragma once

#include "tickfan/base/buf.h"

enum {
    DEFLATE_HISTORY_BYTES = 3000,
    DEFLATE_PLACE_BITS = 9,
};

/* The end of a sync flush, and so of all that deflate_add writes. */
#define DEFLATE_FLUSH_END SLICE("\x00\x00\xff\xff")

/* What one client's inflater is known to hold. All zeros is nothing. */
struct deflate_history {
    uint16_t position; /* how many bytes it has had, modulo 65,536 */
    uint16_t len;
    uint16_t next; /* in `text`, which is a ring */
    /* By a hash: the position at which a name last stood. A wrong one only costs a match. */
    uint16_t places[1 << DEFLATE_PLACE_BITS];
    char text[DEFLATE_HISTORY_BYTES];
};

/* Later text will refer to nothing before it. */
static inline void deflate_forget(struct deflate_history *history)
{
    history->len = history->next = 0;
}

/* One serves every client. */
struct deflate_writer *deflate_writer_create(void);
void deflate_writer_destroy(struct deflate_writer *writer);

/* Adds `text` as a block and a sync flush, so that an inflater gives all of it out at once. It
 * refers back by no more than 2 ^ `window_bits`. */
void deflate_add(struct deflate_writer *writer, struct deflate_history *history,
                 unsigned window_bits, struct slice text, struct buf *out);
/* The same for text that refers to nothing, and to which nothing will refer. So the size of what is
 * sent cannot tell anyone whether text that they brought about resembles it. */
void deflate_add_private(struct deflate_writer *writer, struct deflate_history *history,
                         struct slice text, struct buf *out);
