/* What a verified token says of its holder. Everything lives in the arena given to the verifier. */
#pragma once

#include "tickfan/base/slice.h"

/* One member of the token's "tickfan" claim. */
struct grant {
    struct slice stream;
    bool narrows_keys; /* it has `symbols` or `prefix`; if both are empty, no key is granted */
    const struct slice *symbols;
    size_t symbol_count;
    const struct slice *prefixes;
    size_t prefix_count;
    int64_t interval_ms; /* 0: no limit */
};

/* A top-level claim that can name an owner: a string, an integer (as its digits) or a list. */
struct claim {
    struct slice name;
    const struct slice *values;
    size_t value_count;
};

struct identity {
    struct slice subject;
    int64_t expires_ms; /* Unix time; 0: never */
    bool has_grants;    /* the "tickfan" claim is there, even if empty */
    const struct grant *grants;
    size_t grant_count;
    const struct claim *claims;
    size_t claim_count;
};
