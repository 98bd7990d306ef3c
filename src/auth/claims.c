#include "claims.h"

#include <stdio.h>

#include "tickfan/base/number.h"

static struct slice text_of(const json_t *value)
{
    return (struct slice){json_string_value(value), json_string_length(value)};
}

/* Never 0, and small enough to be turned into microseconds. */
static int64_t to_unix_ms(const json_t *seconds)
{
    double ms = json_number_value(seconds) * 1000;
    return (int64_t)MAX(1.0, MIN(ms, 1e15));
}

static bool names_audience(const json_t *claim, const char *audience)
{
    bool named = slice_is(text_of(claim), audience);
    for (size_t i = 0; i < json_array_size(claim); i++)
        named |= slice_is(text_of(json_array_get(claim, i)), audience);
    return named;
}

const char *claims_check(const json_t *claims, const char *issuer, const char *audience,
                         int64_t unix_ms)
{
    const json_t *expires = json_object_get(claims, "exp");
    const json_t *not_before = json_object_get(claims, "nbf");
    if ((expires && !json_is_number(expires)) || (not_before && !json_is_number(not_before)))
        return "the token's exp and nbf must be numbers, in seconds since 1970";
    if (json_number_value(expires) > 1e12)
        return "the token's exp looks like milliseconds; it must be in seconds since 1970";
    if (not_before && to_unix_ms(not_before) > unix_ms + NOT_BEFORE_LEEWAY_MS)
        return "the token is not valid yet (nbf); check the issuer's clock";
    if (issuer && !slice_is(text_of(json_object_get(claims, "iss")), issuer))
        return "the token's issuer (iss) is not the one that this server trusts";
    if (audience && !names_audience(json_object_get(claims, "aud"), audience))
        return "the token's audience (aud) does not name this server";
    return NULL;
}

/* Empty unless the value can name somebody. */
static struct slice read_name(const json_t *value, struct arena *arena)
{
    if (!json_is_integer(value))
        return arena_copy(arena, text_of(value));
    char digits[24];
    snprintf(digits, sizeof digits, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    return arena_copy(arena, slice_of(digits));
}

static struct claim read_claim(const char *name, const json_t *value, struct arena *arena)
{
    size_t count = json_is_array(value) ? json_array_size(value) : 1;
    struct slice *values = arena_zalloc(arena, count + 1, sizeof *values);
    struct claim claim = {.name = arena_copy(arena, slice_of(name)), .values = values};
    for (size_t i = 0; i < count; i++) {
        const json_t *item = json_is_array(value) ? json_array_get(value, i) : value;
        values[claim.value_count] = read_name(item, arena);
        claim.value_count += values[claim.value_count].len > 0;
    }
    return claim;
}

static bool read_keys(const json_t *list, struct arena *arena, const struct slice **keys,
                      size_t *count)
{
    *count = json_array_size(list);
    struct slice *copies = arena_zalloc(arena, *count + 1, sizeof *copies);
    *keys = copies;
    for (size_t i = 0; i < *count; i++) {
        copies[i] = read_name(json_array_get(list, i), arena);
        if (copies[i].len == 0)
            return false;
    }
    return !list || json_is_array(list);
}

/* Strict, because a misspelt restriction that was passed over would grant everything. */
static const char *read_grant(const json_t *rules, struct arena *arena, struct grant *grant)
{
    const json_t *symbols = json_object_get(rules, "symbols");
    const json_t *prefixes = json_object_get(rules, "prefix");
    const json_t *interval = json_object_get(rules, "interval");
    size_t known = (size_t)(symbols != NULL) + (prefixes != NULL) + (interval != NULL);
    if (!json_is_object(rules) || json_object_size(rules) != known)
        return "each grant in the tickfan claim is an object with only symbols, prefix and "
               "interval";
    if (!read_keys(symbols, arena, &grant->symbols, &grant->symbol_count) ||
        !read_keys(prefixes, arena, &grant->prefixes, &grant->prefix_count))
        return "symbols and prefix in the tickfan claim must be arrays of strings, none empty";
    if (interval && !number_parse_duration(text_of(interval), &grant->interval_ms))
        return "interval in the tickfan claim must be a string with a unit, such as \"1s\"";
    grant->narrows_keys = symbols || prefixes;
    return NULL;
}

static const char *read_grants(json_t *claim, struct arena *arena, struct identity *identity)
{
    if (!json_is_object(claim))
        return "the tickfan claim must be an object with a grant for each stream";
    struct grant *grants = arena_zalloc(arena, json_object_size(claim) + 1, sizeof *grants);
    identity->has_grants = true;
    identity->grants = grants;
    for (void *at = json_object_iter(claim); at; at = json_object_iter_next(claim, at)) {
        struct grant *grant = &grants[identity->grant_count++];
        grant->stream = arena_copy(arena, slice_of(json_object_iter_key(at)));
        const char *fault = read_grant(json_object_iter_value(at), arena, grant);
        if (fault)
            return fault;
    }
    return NULL;
}

const char *claims_read(json_t *claims, struct arena *arena, struct identity *identity)
{
    const json_t *expires = json_object_get(claims, "exp");
    struct claim *named = arena_zalloc(arena, json_object_size(claims) + 1, sizeof *named);
    *identity = (struct identity){
        .subject = read_name(json_object_get(claims, "sub"), arena),
        .expires_ms = expires ? to_unix_ms(expires) : 0,
        .claims = named,
    };
    for (void *at = json_object_iter(claims); at; at = json_object_iter_next(claims, at)) {
        struct claim claim =
            read_claim(json_object_iter_key(at), json_object_iter_value(at), arena);
        if (claim.value_count)
            named[identity->claim_count++] = claim;
    }
    json_t *grants = json_object_get(claims, "tickfan");
    return grants ? read_grants(grants, arena, identity) : NULL;
}
