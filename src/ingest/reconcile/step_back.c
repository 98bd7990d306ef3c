#include "step_back.h"

#include <stdlib.h>

#include "key_fields.h"

bool step_back_is_rebuilding(const struct source_entry *entry, const struct timed_message *repeat)
{
    return entry->rebuilt_in == repeat->reading;
}

bool step_back_admits(struct known_keys *known, struct key_entry *key,
                      const struct timed_message *repeat)
{
    struct source_entry *entry = source_entry_find(key, repeat->source);
    uint32_t partition = repeat->given.partition->id;
    if (!entry || entry->last.partition != partition)
        return false;
    if (step_back_is_rebuilding(entry, repeat))
        return true;
    /* An earlier reading may have been cut short, and have left it at an old value. */
    bool is_in_doubt = entry->last.time_ms > repeat->kept_until_ms || entry->rebuilt_in;
    if (!is_in_doubt || key->depends_on_others || known->keys_depend_on_others)
        return false;
    entry->rebuilt_in = repeat->reading;
    struct source_memory *source = known->sources[entry->source];
    if (!source->rebuilds_from || repeat->reading < source->rebuilds_from)
        source->rebuilds_from = repeat->reading;
    key_fields_undo(key, partition, repeat->kept_until_ms);
    free(entry->order);
    entry->order = NULL;
    return true;
}
