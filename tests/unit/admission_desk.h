/* An admission as a client meets it: a request in, and what the SSE answer says out. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "tickfan/fanout/admission.h"
#include "unit.h"

struct desk {
    struct metrics *metrics;
    struct admission *admission;
    struct moment now;
};

struct answer {
    bool admitted;
    struct seat seat;
    char cursor[128]; /* to resume from, if admitted; else the id to come back with */
    char reason[32];
    long position;
    long estimate_ms;
    long retry_ms;
};

static inline struct desk desk_open(const struct admission_options *options, uint64_t seed)
{
    struct desk desk = {.metrics = metrics_create(), .now = {1000000, 1800000000000}};
    desk.admission = admission_create(options, seed, desk.metrics);
    return desk;
}

static inline void desk_close(struct desk *desk)
{
    admission_destroy(desk->admission);
    metrics_destroy(desk->metrics);
}

static inline void desk_pass(struct desk *desk, int64_t ms)
{
    desk->now.steady_us += ms * 1000;
    desk->now.unix_ms += ms;
}

static inline const char *text_after(const char *text, const char *label)
{
    const char *found = strstr(text, label);
    return found ? found + strlen(label) : "";
}

static inline struct answer desk_apply(struct desk *desk, struct applicant applicant)
{
    struct answer answer = {0};
    struct buf body = {0};
    answer.admitted = admission_decide(desk->admission, &applicant, desk->now, &answer.seat, &body);
    assert_int_equal(answer.admitted, body.len == 0);
    const char *text = buf_text(&body);
    struct slice id = slice_of(text_after(text, "id: "));
    struct slice reason = slice_of(text_after(text, "\"reason\":\""));
    id = answer.admitted ? applicant.cursor : slice_cut(&id, '\n');
    reason = slice_cut(&reason, '"');
    snprintf(answer.cursor, sizeof answer.cursor, "%.*s", SLICE_ARG(id));
    snprintf(answer.reason, sizeof answer.reason, "%.*s", SLICE_ARG(reason));
    answer.position = strtol(text_after(text, "\"position\":"), NULL, 10);
    answer.estimate_ms = strtol(text_after(text, "\"estimated_wait_ms\":"), NULL, 10);
    answer.retry_ms = strtol(text_after(text, "\"retry_ms\":"), NULL, 10);
    assert_int_equal(answer.retry_ms, strtol(text_after(text, "retry: "), NULL, 10));
    buf_fini(&body);
    return answer;
}

static inline struct answer desk_ask(struct desk *desk, const char *subject, const char *cursor)
{
    return desk_apply(
        desk, (struct applicant){TRANSPORT_SSE, 1, slice_of(subject), SLICE(""), slice_of(cursor)});
}
