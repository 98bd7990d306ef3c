/* Most keys of a large table are at rest: the table has their values, and only their stamps must be
 * remembered. Those that have rested longest are packed into a few bytes, and opened when next met.
 *
 * Either form starts with `struct named`, and the map of keys, the heaps and the members of groups
 * point to whichever the key has. A `struct key_entry *` is always open, until it is packed. */
#pragma once

#include "known_keys.h"

enum key_form {
    FORM_OPEN,
    FORM_PACKED,     /* the bytes follow `named` */
    FORM_PACKED_DUE, /* they follow `due`, which is where an open key has it */
};

/* NULL gives NULL. What `named` points to may be freed. */
struct key_entry *packed_keys_open(struct known_keys *known, struct named *named);
/* The same for the key that a node of `expiries` or `markers` belongs to. */
struct key_entry *packed_keys_open_due(struct known_keys *known, struct heap_node *due);
/* Packs a resting key, which frees it. */
void packed_keys_close(struct known_keys *known, struct key_entry *key);
/* Packs resting keys until no more than `open_max` are open. */
void packed_keys_trim(struct known_keys *known, size_t open_max);

static inline struct key_entry *packed_keys_find(struct known_keys *known, struct name name)
{
    return packed_keys_open(known, named_find(&known->keys, name));
}
