/* The form in which a requested key and a stored key are compared. */
#pragma once

#include "tickfan/base/arena.h"
#include "tickfan/base/buf.h"

/* NFKC and case folding; Arabic yeh and kaf as Persian; Arabic and Persian digits as ASCII; no
 * ZWNJ; `+` as a space. Bytes that are not UTF-8 have only their ASCII folded. */
struct slice fold_key(struct arena *arena, struct slice key);
/* The same, written over what `room` held. */
struct slice fold_text(struct buf *room, struct slice text);
/* slice_compare of `text`, with its ASCII folded, and `folded`. That is all the folding that ASCII
 * needs, and changes nothing in a text that is folded already. */
int fold_compare(struct slice text, struct slice folded);
