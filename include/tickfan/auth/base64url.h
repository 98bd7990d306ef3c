/* Base64 with the URL alphabet and no padding, as tokens and tickets use it. */
#pragma once

#include "tickfan/base/arena.h"
#include "tickfan/base/buf.h"

void base64url_add(struct buf *out, struct slice bytes);
/* Both take only the one spelling that base64url_add gives. `out` needs 3 bytes for every 4. */
MUST_USE bool base64url_decode_to(struct slice text, char *out, size_t *length);
MUST_USE bool base64url_decode(struct slice text, struct arena *arena, struct slice *bytes);
