/* A broker that has stepped back is read again from its beginning, and repeats what was read
 * before.
 *
 * Most repeats change nothing. Only a key that the lost messages touched is made anew from them,
 * and only if that is sure to give what a new replica would have: the partition must be all that
 * the source has said of it. Any other key keeps what the lost messages gave. While a key is made
 * anew, all of its changes are held. */
#pragma once

#include "known_keys.h"

/* Whether a repeat applies to this key, which may be NULL. The first that does undoes what is lost.
 */
bool step_back_admits(struct known_keys *known, struct key_entry *key,
                      const struct timed_message *repeat);
/* Whether an earlier repeat of the same reading has applied to it. */
bool step_back_is_rebuilding(const struct source_entry *entry, const struct timed_message *repeat);
