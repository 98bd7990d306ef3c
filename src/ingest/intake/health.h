/* The status that a source shows. That is its reader's word, except that it is stale while its
 * messages are of no use or its registry is down, and is not live before the table has all that it
 * read. */
#pragma once

#include "tickfan/base/log.h"
#include "tickfan/base/metric.h"
#include "tickfan/ingest/intake.h"

enum {
    UNUSABLE_MESSAGES_MAX = 100 /* in a row */
};

struct source_health {
    const char *name;
    struct source_report reported;
    struct source_status shown;
    bool changed; /* since `shown` was last handed over */
    unsigned unusable_count;
    bool has_been_usable;
    char unusable_detail[SOURCE_DETAIL_BYTES];
    char registry_failure[SOURCE_DETAIL_BYTES]; /* empty unless it is down */
    uint64_t warnings_version;
    struct log_limit limit;
    struct metric *up;
    struct metric *lag;
};

void health_init(struct source_health *health, const char *name, struct metrics *metrics,
                 struct moment now);
void health_note_usable(struct source_health *health);
/* Whether health_note_unusable would keep its reason, which need not be worked out otherwise. */
bool health_wants_reason(const struct source_health *health);
void health_note_unusable(struct source_health *health, const char *reason);
/* `failure` is empty once the registry answers again. */
void health_note_registry(struct source_health *health, const char *failure);
/* Logs the decoder's new warnings, and shows all. */
void health_note_warnings(struct source_health *health, const struct decoder *decoder);
/* Whether the state that it is due is one that must wait for the table. */
bool health_awaits_table(const struct source_health *health);
/* Brings `shown` up to date. `table_is_current`: the table has all that the source has read. */
void health_update(struct source_health *health, bool table_is_current, struct moment now);
