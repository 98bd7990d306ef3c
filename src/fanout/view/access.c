/* Who may read what. Every route comes through here. */
#include <math.h>
#include <stdio.h>

#include "tickfan/store/record_query.h"
#include "view.h"

static const char *const revocable_claims[REVOCATION_KEYS_MAX] = {"sub", "sid", "jti"};

/* The client is not told the rule, which may name other users. */
static bool meets_all(const struct identity *identity, const struct expr_rules *rules,
                      struct refusal *refusal, const char *stream_name)
{
    for (size_t i = 0; rules && i < rules->count; i++) {
        if (identity_meets(identity, &rules->items[i].condition))
            continue;
        refusal_set(refusal, stream_name ? 403 : 401, stream_name ? "forbidden" : "bad_token",
                    "the token's claims are not what %s requires",
                    stream_name ? stream_name : "this server");
        refusal->rule = &rules->items[i];
        return false;
    }
    return true;
}

int64_t access_revoked_before_ms(const struct streams *streams, struct slice key)
{
    struct owner_table *table = owner_table_acquire(streams->revocations->table, SLICE(""));
    const struct record *record = owner_table_find(table, key);
    int64_t before_ms = 0;
    if (record && record->live_count) {
        double before = record_number(record, record_field_id(table, SLICE("before")));
        before_ms = isnan(before) ? INT64_MAX : (int64_t)MAX(1.0, MIN(before, 1e18));
    }
    owner_table_release(table);
    return before_ms;
}

static bool knows_revocations(const struct streams *streams)
{
    for (uint64_t sources = streams->revocations->sources; sources; sources &= sources - 1)
        if (!streams->statuses[__builtin_ctzll(sources)].caught_up)
            return false;
    return true;
}

static bool check_revocation(struct revocable *revocable, const struct streams *streams,
                             const char *name, struct slice value, struct refusal *refusal)
{
    char text[KEY_BYTES_MAX + 1];
    int length = snprintf(text, sizeof text, "%s:%.*s", name, SLICE_ARG(value));
    if (length > KEY_BYTES_MAX)
        return refusal_set(refusal, 401, "bad_token", "the token's %s is too long to be revoked",
                           name);
    struct slice key = {text, (size_t)length};
    revocable->key_hashes[revocable->key_count++] = hash_bytes(key, 0);
    return revocable->issued_ms >= access_revoked_before_ms(streams, key) ||
           refusal_set(refusal, 401, "revoked", "the token has been revoked");
}

bool access_check_token(struct revocable *revocable, const struct streams *streams,
                        const struct identity *identity, struct refusal *refusal)
{
    if (!meets_all(identity, streams->token_rules, refusal, NULL))
        return false;
    if (!streams->revocations)
        return true;
    if (!knows_revocations(streams))
        return refusal_set(refusal, 503, "warming_up",
                           "the revoked tokens are not known yet; try again shortly");
    revocable->issued_ms = identity->issued_ms;
    for (size_t i = 0; i < REVOCATION_KEYS_MAX; i++) {
        struct slice value = claim_as_name(identity_find(identity, slice_of(revocable_claims[i])));
        if (value.len && !check_revocation(revocable, streams, revocable_claims[i], value, refusal))
            return false;
    }
    return true;
}

bool access_reads_claim(const struct streams *streams, struct slice name)
{
    bool read = streams->token_rules && expr_rules_mention(streams->token_rules, name);
    for (size_t i = 0; streams->revocations && i < REVOCATION_KEYS_MAX; i++)
        read |= slice_is(name, revocable_claims[i]);
    for (size_t i = 0; i < streams->count; i++) {
        const struct stream_options *options = streams->items[i].options;
        read |= slice_starts_with(slice_of(options->owner_claim), name);
        for (size_t kind = 0; kind < RULE_KIND_COUNT; kind++)
            read |= expr_rules_mention(&options->rules[kind], name);
    }
    return read;
}

/* A reload can give rules to a public stream that stays so until a restart makes it private. */
static bool needs_token(const struct stream_options *options)
{
    bool needed = options->access != ACCESS_PUBLIC;
    for (size_t kind = 0; kind < RULE_KIND_COUNT; kind++)
        needed |= options->rules[kind].count > 0;
    return needed;
}

static bool find_owner(struct slice *owner, const struct stream_options *stream,
                       const struct identity *identity, struct slice chosen,
                       struct refusal *refusal)
{
    const struct claim *claim = identity_find(identity, slice_of(stream->owner_claim));
    size_t count = 0;
    for (size_t i = 0; i < claim_value_count(claim); i++)
        count += claim_as_name(claim_value(claim, i)).len > 0;
    if (count > 1 && chosen.len == 0)
        return refusal_set(
            refusal, 400, "owner_required",
            "the token's \"%s\" claim is a list; pick one with owner=", stream->owner_claim);
    for (size_t i = 0; i < claim_value_count(claim); i++) {
        *owner = claim_as_name(claim_value(claim, i));
        if (owner->len && owner->len <= KEY_BYTES_MAX &&
            (!chosen.len || slice_equal(*owner, chosen)))
            return true;
    }
    if (count && chosen.len)
        return refusal_set(refusal, 403, "forbidden", "owner= is not in the token's \"%s\" claim",
                           stream->owner_claim);
    return refusal_set(refusal, 403, "forbidden",
                       "%s needs a token whose \"%s\" claim names an owner, in at most %d bytes",
                       stream->name, stream->owner_claim, KEY_BYTES_MAX);
}

static const struct grant *find_grant(const struct identity *identity, const char *stream)
{
    for (size_t i = 0; identity && i < identity->grant_count; i++)
        if (slice_is(identity->grants[i].stream, stream))
            return &identity->grants[i];
    return NULL;
}

bool stream_access_find(struct stream_access *access, const struct streams *streams,
                        unsigned stream, const struct identity *identity, struct slice chosen_owner,
                        struct arena *arena, struct refusal *refusal)
{
    const struct stream_options *options = streams->items[stream].options;
    const struct grant *grant = find_grant(identity, options->name);
    *access = (struct stream_access){.stream = stream};
    if (grant) {
        access->keys = (struct key_filter){grant->narrows_keys,
                                           {grant->symbols, grant->symbol_count},
                                           {grant->prefixes, grant->prefix_count}};
        access->interval_ms = grant->interval_ms;
    }
    if (options->access == ACCESS_NONE)
        return refusal_set(refusal, 403, "forbidden", "%s is served to nobody", options->name);
    if (!needs_token(options))
        return true;
    if (!identity)
        return refusal_set(refusal, 401, "token_required",
                           "%s needs a token: send Authorization: Bearer TOKEN", options->name);
    if (identity->has_grants && !grant)
        return refusal_set(refusal, 403, "forbidden", "the token's grants do not name %s",
                           options->name);
    if (!meets_all(identity, &options->rules[RULES_REQUIRE], refusal, options->name) ||
        !allow_terms_find(&access->allow, options, identity, arena, refusal))
        return false;
    return options->access != ACCESS_OWNER ||
           find_owner(&access->owner, options, identity, chosen_owner, refusal);
}
