#pragma once

#include "tickfan/base/arena.h"
#include "tickfan/base/error.h"

/* Reads a whole file of up to 1 MB into `arena`. The error gives the reason without the path. */
MUST_USE bool file_read(const char *path, struct arena *arena, struct slice *contents,
                        struct error *error);
