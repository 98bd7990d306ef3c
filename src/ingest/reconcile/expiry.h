/* `ttl`: when a key has been silent for that long, the fields that it had by then are removed. */
#pragma once

#include "known_keys.h"

/* Notes that a message updated the key at this time, or up to `waited_ms` before. */
void expiry_note_update(const struct known_keys *known, struct key_entry *key, int64_t time_ms,
                        int64_t waited_ms);
/* Whether the key's latest update is older than `ttl`. */
bool expiry_is_overdue(const struct known_keys *known, const struct key_entry *key, int64_t now_ms);
/* Deals with one key that may have expired by this time. Returns false if there is none. */
bool expiry_step(struct known_keys *known, int64_t time_ms);
/* As many steps as are due for this one key. */
void expiry_end_due_periods(struct known_keys *known, struct name name, int64_t time_ms);
