/* Lines for stdout, written by a thread of their own so that a slow reader delays no client. Those
 * that do not fit in the queue are counted, and the count is a line too. */
#pragma once

#include "tickfan/base/slice.h"

struct audit_output *audit_output_create(void);
/* `line` ends in a line feed. */
void audit_output_add(struct audit_output *output, struct slice line);
/* Waits a little for what is queued to be written. Harmless on NULL. */
void audit_output_destroy(struct audit_output *output);
