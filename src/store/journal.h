/* What the event log needs of its journals. Each keeps the log's counts of bytes and events. */
#pragma once

#include "tickfan/store/event_log.h"

void journal_push(struct journal *journal, struct log_event *event);
void journal_drop_oldest(struct journal *journal);
/* The journal must be idle. What it knew of its losses passes to the lanes. */
void journal_destroy(struct journal *journal);
uint64_t journal_id_hash(const struct journal *journal, struct slice id);
