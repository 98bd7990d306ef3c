/* What the claims of a token mean, once its signature is known to be right. */
#pragma once

#include <jansson.h>

#include "tickfan/auth/verifier.h"

enum {
    NOT_BEFORE_LEEWAY_MS = 10000
}; /* for an issuer whose clock is ahead of ours */

/* Each returns NULL, or why the token can never work. Neither judges whether it has expired. */
const char *claims_check(const json_t *claims, const char *issuer, const char *audience,
                         int64_t unix_ms);
const char *claims_read(json_t *claims, struct arena *arena, struct identity *identity);
