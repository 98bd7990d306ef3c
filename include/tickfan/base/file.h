/* Whole files. An error gives the reason without the path. */
#pragma once

#include "tickfan/base/arena.h"
#include "tickfan/base/buf.h"
#include "tickfan/base/error.h"

/* Reads stdin if `path` is NULL. It stops once `out` holds more than `limit` bytes, which is the
 * caller's to check. */
MUST_USE bool file_add(struct buf *out, const char *path, size_t limit, struct error *error);
/* For configs and keys: a file of over 1 MB is an error. */
MUST_USE bool file_read(const char *path, struct arena *arena, struct slice *contents,
                        struct error *error);
