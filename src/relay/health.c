#include "health.h"

void health_note_success(struct health *health, struct standing *key)
{
    *health = (struct health){.successes = health->successes + 1};
    *key = (struct standing){0};
}

bool health_note_failure(struct health *health, struct standing *key, bool blocks_reading)
{
    bool others_succeeded = key->failing && key->successes_seen != health->successes;
    health->failures++;
    /* A key that is known to fail by itself says nothing about the sink. */
    health->failed_keys += !key->failing || (others_succeeded && !key->singled_out);
    health->newly_failed_keys += !key->failing;
    if (health->failed_keys >= OUTAGE_KEYS ||
        (health->failed_keys > 1 && health->failures >= OUTAGE_FAILURES))
        health->down = true;

    key->failing = true;
    key->singled_out |= others_succeeded;
    key->successes_seen = health->successes;
    /* A busy key that fails fills the buffer, and then no other can be read to speak for the sink.
     * The last word stands: others succeeded, and none has begun to fail since. */
    return others_succeeded ||
           (blocks_reading && key->singled_out && health->newly_failed_keys == 0);
}
