/* Waiters in order of arrival, with each one's rank in logarithmic time. A ticket from a tunnel
 * or from another replica joins in the middle, so a queue would not do. It is a treap whose
 * priorities are the waiters' serials, which are random and signed. */
#pragma once

#include "admission_ticket.h"
#include "tickfan/base/list.h"

struct waiter {
    struct waiter *children[2]; /* earlier, later */
    size_t size;                /* of its subtree */
    int64_t arrived_us;
    uint64_t serial;
    int64_t lapses_us; /* steady time */
    struct list lapse_link;
};

/* All zeros is an empty line. It does not own its waiters. */
struct line {
    struct waiter *root;
};

size_t line_length(const struct line *line);
/* The waiter with this ticket, or NULL. Either way, `ahead` becomes how many came before it. */
struct waiter *line_find(const struct line *line, const struct ticket *ticket, size_t *ahead);
struct waiter *line_last(const struct line *line);
void line_insert(struct line *line, struct waiter *waiter);
void line_remove(struct line *line, const struct waiter *waiter);
