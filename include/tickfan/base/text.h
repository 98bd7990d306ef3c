/* Outside text made safe to write. */
#pragma once

#include "tickfan/base/buf.h"

bool text_is_utf8(struct slice text);
/* A quoted JSON string that no client splits into lines. Invalid UTF-8 becomes U+FFFD. */
void text_add_json(struct buf *out, struct slice text);
