#include "step_back.h"

#include <stdlib.h>

#include "key_fields.h"

bool step_back_is_rebuilding(struct key_entry *key, const struct timed_message *repeat)
{
    return source_entry_find(key, repeat->source)->rebuilt_in == repeat->reading &&
           !step_back_is_of_earlier_life(key, repeat);
}

bool step_back_admits(struct known_keys *known, struct key_entry *key,
                      const struct timed_message *repeat)
{
    struct source_entry *entry = source_entry_find(key, repeat->source);
    uint32_t partition = repeat->given.partition->id;
    if (!entry || entry->last.partition != partition)
        return false;
    if (entry->rebuilt_in == repeat->reading)
        return true;
    /* What ended the earlier life may then be lost too, and nothing is left to tell. */
    if (step_back_is_of_earlier_life(key, repeat) && key->period.first_ms > repeat->kept_until_ms)
        return false;
    /* An earlier reading that was cut short has left it at an old value. */
    bool is_in_doubt =
        entry->last.time_ms > repeat->kept_until_ms || source_entry_is_half_rebuilt(known, entry);
    if (!is_in_doubt || key->depends_on_others || known->keys_depend_on_others)
        return false;
    entry->rebuilt_in = repeat->reading;
    struct source_memory *source = known->sources[entry->source];
    if (!source->rebuilds_from || repeat->reading < source->rebuilds_from)
        source->rebuilds_from = repeat->reading;
    source->rebuilds_until_ms = MAX(source->rebuilds_until_ms, repeat->kept_until_ms);
    key_fields_undo(key, partition, repeat->kept_until_ms);
    free(entry->order);
    entry->order = NULL;
    return true;
}
