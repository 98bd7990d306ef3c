#include "reset.h"

#include "key_fields.h"
#include "packed_keys.h"

static void end_day(struct known_keys *known, unsigned source)
{
    size_t position = 0;
    for (struct named *named; (named = map_next(&known->keys, &position));) {
        bool was_packed = named->form != FORM_OPEN;
        struct key_entry *key = packed_keys_open(known, named);
        uint16_t live_count = key->live_count;
        key_fields_reset(known, key, source);
        if (key->live_count != live_count) {
            known_keys_list(known, key, CHANGES_QUEUED);
            known_keys_settle(known, key, known->time_ms);
        } else if (was_packed) {
            packed_keys_close(known, key);
        }
    }
}

void reset_follow_time(struct known_keys *known)
{
    for (unsigned i = 0; i < SOURCES_MAX; i++) {
        struct source_memory *source = known->sources[i];
        if (!source || !source->rules.totals->reset_count)
            continue;
        int64_t offset_ms = source->rules.clock->offset_ms;
        int64_t unix_ms = known->time_ms - offset_ms;
        if (unix_ms <= 0 || time_span_holds(source->day, unix_ms))
            continue;
        bool is_later = unix_ms >= source->day.end_ms;
        source->day = calendar_trading_day(source->rules.totals->calendar, unix_ms);
        source->day_start_ms = source->day.start_ms + offset_ms;
        if (is_later)
            end_day(known, i);
    }
}
