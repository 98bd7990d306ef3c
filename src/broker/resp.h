/* Redis's wire format. hiredis's reader parses it, into an arena in place of the heap. */
#pragma once

#include <hiredis/hiredis.h>

#include "tickfan/base/arena.h"
#include "tickfan/base/buf.h"

/* All zeros is a new reader. It must not move once fed. */
struct resp_reader {
    redisReader *parser;
    struct arena arena;
    bool handed_out;
};

void resp_feed(struct resp_reader *reader, struct slice bytes);
/* Sets `*reply`, which lasts until the next call, or NULL if more bytes are needed. False if the
 * bytes are not Redis's. */
MUST_USE bool resp_next(struct resp_reader *reader, const redisReply **reply);
/* Leaves a new reader. */
void resp_fini(struct resp_reader *reader);
void resp_add_command(struct buf *out, const struct slice *words, size_t count);
