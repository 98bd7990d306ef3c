/* A broker that has stepped back is read again from its beginning, and repeats what was read
 * before.
 *
 * Most repeats change nothing. Only a key that the lost messages touched is made anew from them,
 * and only if that is sure to give what a new replica would have: the partition must be all that
 * the source has said of it. Any other key keeps what the lost messages gave. */
#pragma once

#include "known_keys.h"

/* Whether a repeat applies to this key, which may be NULL. The first that does undoes what is lost.
 */
bool step_back_admits(struct known_keys *known, struct key_entry *key,
                      const struct timed_message *repeat);
/* Whether an earlier repeat of the same reading has applied to it, and this one may change it. */
bool step_back_is_rebuilding(struct key_entry *key, const struct timed_message *repeat);

/* What it gave has then expired or been removed, and only its order may still count. */
static inline bool step_back_is_of_earlier_life(const struct key_entry *key,
                                                const struct timed_message *repeat)
{
    return repeat->time_ms < key->period.first_ms;
}
