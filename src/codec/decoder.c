/* A message is parsed, judged as a whole, and split into records. Each record is then filtered,
 * named and filled. A fault costs the smallest of field, record and message that holds it. */
#include "decoder_state.h"

#include <stdlib.h>

#include "avro/registry.h"
#include "mapping/condition.h"
#include "mapping/convert.h"
#include "mapping/null_values.h"
#include "other_format.h"
#include "protobuf/wire.h"
#include "tickfan/base/text.h"

struct decoder *decoder_create(const struct mapping *mapping)
{
    struct decoder *decoder = mem_zalloc(1, sizeof *decoder);
    decoder->mapping = mapping;
    decoder->lookup.mapping = mapping;
    decoder->lookup.arena = &decoder->arena;
    decoder->lookup.memos = mem_zalloc(mapping->memo_count + 1, sizeof(struct memo));
    unmatched_init(&decoder->lookup.unmatched, mapping->path_count);
    return decoder;
}

void decoder_destroy(struct decoder *decoder)
{
    if (!decoder)
        return;
    parser_fini(&decoder->parser);
    lookup_fini(&decoder->lookup);
    buf_fini(&decoder->prefix);
    arena_fini(&decoder->arena);
    buf_fini(&decoder->array_text);
    buf_fini(&decoder->scalar_text);
    map_fini(&decoder->scopes_seen);
    free(decoder->records);
    free(decoder->levels);
    free(decoder->skips);
    free(decoder->scopes);
    free(decoder);
}

static void set_text(struct node *node, struct slice text)
{
    *node = (struct node){0};
    node->implied = text.len == 0;
    node->value.type = VALUE_STRING;
    node->value.text = text;
}

static const struct condition *first_unmet(struct decoder *decoder, bool per_record)
{
    for (const struct condition *where = decoder->mapping->where; where; where = where->next) {
        if (per_record ? where->per_record && !condition_holds(&decoder->lookup, where)
                       : !condition_may_hold(&decoder->lookup, where))
            return where;
    }
    return NULL;
}

static bool asks_removal(struct decoder *decoder, bool per_record)
{
    const struct condition *condition = decoder->mapping->remove_when;
    return condition && condition->per_record == per_record &&
           condition_holds(&decoder->lookup, condition);
}

static bool has_scopes(const struct mapping *mapping)
{
    return mapping->update == UPDATE_SNAPSHOT || mapping->scope;
}

/* Between records, only a condition about the message as a whole can hold. */
static bool meets_snapshot_when(struct decoder *decoder)
{
    const struct condition *condition = decoder->mapping->snapshot_when;
    return condition && (decoder->lookup.record || !condition->per_record) &&
           condition_holds(&decoder->lookup, condition);
}

static bool gives_whole_scope(struct decoder *decoder)
{
    return decoder->mapping->update == UPDATE_SNAPSHOT ||
           (decoder->mapping->scope && meets_snapshot_when(decoder));
}

static bool is_fit_for_key(struct slice text)
{
    return text.len == 0 ||
           (text.len <= KEY_BYTES_MAX && !memchr(text.ptr, 0, text.len) && text_is_utf8(text));
}

static const char *advise_on_missing_text(const struct decoder *decoder)
{
    const struct lookup *lookup = &decoder->lookup;
    if (lookup->record && nested_is_json_text(lookup->itself))
        return "the record is a string of JSON; end the records line with 'as json'";
    if (decoder->mapping->uses_key_members && !lookup->key_members)
        return "the message key is missing, or has no members that can be read";
    return NULL;
}

static bool check_text(struct decoder *decoder, const struct text_rule *rule, struct slice text,
                       enum skip_reason if_missing)
{
    if (text.len == 0)
        return decoder_skip_advising(decoder, if_missing, rule->place.text,
                                     advise_on_missing_text(decoder));
    return is_fit_for_key(text) || decoder_skip(decoder, SKIP_BAD_KEY, rule->place.text);
}

static bool find_scope(struct decoder *decoder, struct slice loaded_owner,
                       struct decoded_record *record)
{
    const struct mapping *mapping = decoder->mapping;
    record->owner = loaded_owner;
    if (mapping->owner) {
        struct slice owner = lookup_text(&decoder->lookup, mapping->owner, &decoder->owner_node);
        /* A number that was not on the wire must not hand a loaded answer to owner 0. */
        bool named = owner.len && !(decoder->owner_node && decoder->owner_node->implied);
        if (named || !loaded_owner.len)
            record->owner = owner;
        if (!check_text(decoder, mapping->owner, record->owner, SKIP_NO_OWNER))
            return false;
    }
    record->scope = record->owner;
    if (!mapping->scope)
        return true;
    const struct node *source;
    record->scope = lookup_text(&decoder->lookup, mapping->scope, &source);
    return check_text(decoder, mapping->scope, record->scope, SKIP_NO_SCOPE);
}

static bool find_key(struct decoder *decoder, struct decoded_record *record)
{
    const struct mapping *mapping = decoder->mapping;
    record->key = lookup_text(&decoder->lookup, mapping->key, &decoder->key_node);
    return (record->key.len == 0 && mapping->key_optional) ||
           check_text(decoder, mapping->key, record->key, SKIP_NO_KEY);
}

static bool find_event_id(struct decoder *decoder, struct decoded_record *record)
{
    const struct text_rule *rule = decoder->mapping->event_id;
    if (!rule)
        return true;
    const struct node *source;
    struct slice id = lookup_text(&decoder->lookup, rule, &source);
    /* Events that lack an id are not all duplicates of event 0. */
    if (!source || !source->implied)
        record->event_id = id;
    return is_fit_for_key(id) || decoder_skip(decoder, SKIP_BAD_KEY, rule->place.text);
}

static void find_order(struct decoder *decoder, struct decoded_record *record)
{
    const struct field_rule *rule = decoder->mapping->order_by;
    const struct node *node = rule ? lookup_path(&decoder->lookup, rule->path) : NULL;
    if (!node || node->unchanged || node_is_null(node))
        return;
    record->has_order = node_to_order(node, &rule->conversion, &record->order);
    if (!record->has_order)
        decoder_skip(decoder, SKIP_BAD_VALUE, rule->place.text);
}

static bool find_event_time(struct decoder *decoder, struct decoded_record *record)
{
    const struct field_rule *rule = decoder->mapping->event_time;
    if (!rule || record->remove)
        return true;
    const struct node *node = lookup_path(&decoder->lookup, rule->path);
    struct value time = {VALUE_GONE};
    if (node && !convert(node, &rule->conversion, &decoder->scalar_text, &time))
        return decoder_skip_advising(decoder, SKIP_NO_EVENT_TIME, rule->place.text,
                                     convert_advice(node, &rule->conversion));
    record->event_time_ms = time.integer;
    return time.integer > 0 || decoder_skip(decoder, SKIP_NO_EVENT_TIME, rule->place.text);
}

struct seen_scope {
    struct record_scope scope;
    size_t index;
};

static bool scope_matches(const void *item, const void *key)
{
    const struct record_scope *a = &((const struct seen_scope *)item)->scope;
    const struct record_scope *b = key;
    return slice_equal(a->owner, b->owner) && slice_equal(a->scope, b->scope);
}

/* A message replaces the one before it with that key, whoever owned its records. */
static bool scope_is_message_key(const struct mapping *mapping)
{
    if (!mapping->scope || mapping->scope->is_quoted)
        return false;
    const struct text_part *part = &mapping->scope->part;
    return part->path->origin == FROM_KEY && !part->path->otherwise && part->after.len == 0 &&
           conversion_is_none(&part->conversion);
}

static bool orders_whole_lists(const struct mapping *mapping)
{
    const struct path *path = mapping->order_by ? mapping->order_by->path : NULL;
    while (path && path->origin != FROM_RECORD && path->origin != FROM_ENTRY)
        path = path->otherwise;
    return mapping->order_by && !path;
}

static void note_scope(struct decoder *decoder, struct decoded_record *record)
{
    const struct mapping *mapping = decoder->mapping;
    struct record_scope scope = {scope_is_message_key(mapping) ? SLICE("") : record->owner,
                                 record->scope, true,
                                 record->has_order && orders_whole_lists(mapping), record->order};
    uint64_t hash = hash_bytes(scope.scope, hash_bytes(scope.owner, 0));
    struct seen_scope *seen = map_find(&decoder->scopes_seen, hash, scope_matches, &scope);
    if (!seen) {
        seen = arena_alloc(&decoder->arena, sizeof *seen);
        *seen = (struct seen_scope){scope, decoder->result.scope_count};
        map_insert(&decoder->scopes_seen, hash, seen);
        decoder->scopes = mem_grow(decoder->scopes, decoder->result.scope_count,
                                   &decoder->scope_capacity, sizeof scope);
        decoder->scopes[decoder->result.scope_count++] = scope;
    }
    record->scope_index = seen->index;
    if (record->is_snapshot || mapping->update == UPDATE_SNAPSHOT)
        decoder->scopes[seen->index].is_partial = false;
}

/* For a list that says of a scope that it is empty. */
static void note_empty_scope(struct decoder *decoder, struct slice loaded_owner)
{
    struct decoded_record none = {.scope = decoder->lookup.key.value.text, .is_snapshot = true};
    bool named = scope_is_message_key(decoder->mapping)
                     ? check_text(decoder, decoder->mapping->scope, none.scope, SKIP_NO_SCOPE)
                     : find_scope(decoder, loaded_owner, &none);
    if (!named)
        return;
    if (orders_whole_lists(decoder->mapping))
        find_order(decoder, &none);
    note_scope(decoder, &none);
}

/* The last holding of a list may be the one that `where` drops; the list still says that the
 * scope is now empty. */
static void note_filtered_scope(struct decoder *decoder, struct slice loaded_owner)
{
    if (decoder->position == 0 || !gives_whole_scope(decoder))
        return;
    size_t skip_count = decoder->result.skip_count;
    note_empty_scope(decoder, loaded_owner);
    decoder->result.skip_count = skip_count;
}

static void mark_sparse(struct decoder *decoder)
{
    for (const struct path_list *list = decoder->mapping->sparse; list; list = list->next)
        lookup_mark_sparse(&decoder->lookup, list->path);
}

/* A record that is a bare value, as in {"AAPL": 189.2}, is read as {"value": 189.2}. */
static struct node *as_record(struct decoder *decoder, struct node *node)
{
    decoder->lookup.itself = node;
    if (!node_is_scalar(node))
        return node;
    struct node *pair = arena_alloc(&decoder->arena, 2 * sizeof *pair);
    pair[0] = (struct node){.kind = NODE_OBJECT, .children = &pair[1], .count = 1};
    pair[1] = *node;
    pair[1].name = SLICE("value");
    decoder->lookup.itself = &pair[1];
    return pair;
}

static void read_record(struct decoder *decoder, struct node *node, struct slice loaded_owner)
{
    if (node->kind == NODE_UNREADABLE) {
        decoder_skip_advising(decoder, SKIP_BAD_RECORDS, decoder->mapping->records_place.text,
                              convert_advice(node, &(struct conversion){0}));
        return;
    }
    decoder->lookup.record = as_record(decoder, node);
    const struct condition *unmet = first_unmet(decoder, true);
    if (unmet) {
        decoder_skip(decoder, SKIP_FILTERED, unmet->place.text);
        note_filtered_scope(decoder, loaded_owner);
        return;
    }
    decoder->records = mem_grow(decoder->records, decoder->result.record_count,
                                &decoder->record_capacity, sizeof *decoder->records);
    struct decoded_record *record = &decoder->records[decoder->result.record_count];
    static const struct decoded_record empty; /* quicker to copy than to clear */
    *record = empty;
    if (!find_key(decoder, record) || !find_scope(decoder, loaded_owner, record) ||
        !find_event_id(decoder, record))
        return;
    mark_sparse(decoder);
    find_order(decoder, record);
    record->remove = node_is_null(node) || decoder->removes_all || asks_removal(decoder, true);
    if (!find_event_time(decoder, record))
        return;
    record->is_snapshot = meets_snapshot_when(decoder);
    if (!record->remove)
        fields_fill(decoder, record);
    if (!record->remove && decoder->mapping->book.lists)
        record->book = levels_read(decoder, record->is_snapshot);
    if (record->book && record->book->is_unusable)
        decoder->skips[decoder->result.skip_count - 1].key = record->key;
    if (has_scopes(decoder->mapping))
        note_scope(decoder, record);
    decoder->result.record_count++;
}

static size_t result_bytes(const struct decoder *decoder)
{
    return decoder->arena.total + decoder->wasted_bytes +
           decoder->result.record_count * sizeof(struct decoded_record) +
           decoder->result.skip_count * sizeof(struct skip);
}

/* Drops all that the message has given. */
static void skip_message(struct decoder *decoder, struct skip skip)
{
    decoder->result = (struct decoded){0};
    decoder->position = 0;
    decoder->is_dropped = true;
    decoder_skip_advising(decoder, skip.reason, skip.subject, skip.advice);
}

static bool has_room(struct decoder *decoder)
{
    if (result_bytes(decoder) > MESSAGE_MEMORY_MAX)
        skip_message(decoder, (struct skip){SKIP_TOO_LARGE, 0, SLICE("too many records")});
    return !decoder->is_dropped;
}

static void read_list(struct decoder *decoder, const struct node *list, struct slice loaded_owner)
{
    if (list->count == 0 && gives_whole_scope(decoder))
        note_empty_scope(decoder, loaded_owner);
    for (size_t i = 0; i < list->count; i++) {
        decoder->position = i + 1;
        set_text(&decoder->lookup.entry, list->children[i].name);
        read_record(decoder, &list->children[i], loaded_owner);
        if (!has_room(decoder))
            return;
    }
}

static bool is_list(const struct mapping *mapping, const struct node *node)
{
    if (mapping->records_none)
        return false;
    return node->kind == NODE_ARRAY || node->kind == NODE_MAP ||
           (node->kind == NODE_OBJECT && mapping->uses_entry &&
            (mapping->format->is_text || mapping->nests_json));
}

static void warn_of_null_list(struct decoder *decoder)
{
    if (!decoder->warned_of_null_list)
        buf_printf(
            &decoder->parser.warnings,
            "\"%.200s\" has found null, and the old keys stay; if that is an empty list, add "
            "\"| []\" to the path\n",
            decoder->mapping->records_place.text.ptr);
    decoder->warned_of_null_list = true;
}

/* `node` is NULL or a scalar. */
static void note_no_records(struct decoder *decoder, const struct node *node)
{
    const struct mapping *mapping = decoder->mapping;
    struct slice line = mapping->records_place.text;
    if ((node && nested_is_json_text(node)) || nested_find_text_on_path(decoder)) {
        decoder_skip_advising(decoder, SKIP_BAD_RECORDS, line,
                              line.len
                                  ? "it is a string of JSON; end the line with 'as json'"
                                  : "the message is a string of JSON; add records = . as json");
    } else if (node && node_is_null(node) && mapping->records && gives_whole_scope(decoder)) {
        decoder_skip_advising(decoder, SKIP_NO_RECORDS, line,
                              "if null is an empty list, add '| []' to the path");
        warn_of_null_list(decoder);
    } else if (node && mapping->makes_revocations && !mapping->records) {
        decoder_skip_advising(decoder, SKIP_BAD_RECORDS, line,
                              "a revocation must be an object, such as {}");
    } else {
        decoder_skip(decoder, SKIP_NO_RECORDS, line);
    }
}

static void read_records(struct decoder *decoder, struct slice loaded_owner)
{
    const struct mapping *mapping = decoder->mapping;
    struct lookup *lookup = &decoder->lookup;
    if (mapping->nests_json && !nested_open_path(decoder))
        return;
    struct node *node = mapping->records ? lookup_records(lookup, mapping->records) : lookup->top;
    if (mapping->nested_name.len && node_is_present(node)) {
        node = nested_open(decoder, node);
        if (!node)
            return;
    }
    if (!node || node_is_scalar(node)) {
        note_no_records(decoder, node);
        return;
    }
    bool list = is_list(mapping, node);
    /* Junk often parses. Where no key is needed, it would pass for an empty list or an event. */
    if (decoder->parser.foreign && (list ? has_scopes(mapping) : mapping->key_optional))
        decoder_skip(decoder, SKIP_BAD_PROTOBUF, SLICE("none of its fields is in the schema"));
    else if (list)
        read_list(decoder, node, loaded_owner);
    else
        read_record(decoder, node, loaded_owner);
}

static bool parse(struct decoder *decoder, const struct codec_message *message, struct node *top)
{
    struct parser *parser = &decoder->parser;
    if (!decoder->mapping->format->parse(parser, decoder->mapping, message, top)) {
        other_format_explain(parser, decoder->mapping, message);
        return decoder_skip(decoder, parser->failure, arena_copy(&decoder->arena, parser->detail));
    }
    if (decoder->mapping->null_values)
        null_values_apply(decoder->mapping, top, &decoder->scalar_text);
    return true;
}

/* False if the key is in the source's format and cannot be read, which costs the message. */
static bool read_key(struct decoder *decoder, const struct codec_message *message)
{
    const struct mapping *mapping = decoder->mapping;
    struct parser *parser = &decoder->parser;
    struct lookup *lookup = &decoder->lookup;
    set_text(&lookup->key, message->key);
    lookup->key_members = NULL;
    if (!mapping->uses_key || message->key.len > MESSAGE_BYTES_MAX)
        return true;
    struct node *key = NULL;
    if (mapping->format->parse_key && !mapping->format->parse_key(parser, mapping, message, &key))
        return decoder_skip_advising(decoder, parser->failure, parser->detail,
                                     "the fault is in the message key");
    if (key) {
        bool has_text = node_is_scalar(key) && !node_is_null(key);
        struct slice text = has_text ? node_text(key, &decoder->scalar_text) : SLICE("");
        set_text(&lookup->key, arena_copy(&decoder->arena, text));
    } else if (mapping->uses_key_members) {
        key = arena_alloc(&decoder->arena, sizeof *key);
        key = json_parse(parser, message->key, key) ? key : NULL;
    }
    if (key)
        null_values_apply(mapping, key, &decoder->scalar_text);
    lookup->key_members = key;
    return true;
}

static void begin(struct decoder *decoder, const struct codec_message *message)
{
    parser_reset(&decoder->parser);
    arena_reset(&decoder->arena);
    if (decoder->scopes_seen.count)
        map_fini(&decoder->scopes_seen);
    decoder->result = (struct decoded){0};
    decoder->wasted_bytes = 0;
    decoder->position = 0;
    decoder->part = 0;
    decoder->is_dropped = false;
    struct lookup *lookup = &decoder->lookup;
    lookup->top = arena_alloc(&decoder->arena, sizeof *lookup->top);
    lookup->unmatched.message++;
    set_text(&lookup->channel, message->channel);
    lookup->time.implied = message->time_ms == 0;
    lookup->time.value = (struct value){VALUE_INT, .integer = message->time_ms};
    lookup->headers = message->headers;
}

/* False if it does not parse. */
static bool read_message(struct decoder *decoder, const struct codec_message *message)
{
    struct lookup *lookup = &decoder->lookup;
    lookup->record = lookup->itself = NULL;
    set_text(&lookup->entry, SLICE(""));
    if (decoder->mapping->memo_count)
        memset(lookup->memos, 0, decoder->mapping->memo_count * sizeof *lookup->memos);
    if (!parse(decoder, message, lookup->top))
        return false;
    mark_sparse(decoder);
    decoder->removes_all = asks_removal(decoder, false);
    const struct condition *unmet = first_unmet(decoder, false);
    if (unmet)
        decoder_skip(decoder, SKIP_FILTERED, unmet->place.text);
    else
        read_records(decoder, message->owner);
    return true;
}

/* The records of all the messages in the payload count as those of one. */
static void read_delimited(struct decoder *decoder, struct codec_message message)
{
    struct slice rest = message.payload;
    bool is_whole;
    do {
        decoder->position = 0;
        decoder->part++;
        is_whole = wire_take_counted(&rest, &message.payload) ||
                   decoder_skip(decoder, SKIP_BAD_PROTOBUF, SLICE("a length points past the end"));
        if (is_whole && read_message(decoder, &message))
            continue;
        struct skip fault = decoder->skips[decoder->result.skip_count - 1];
        /* A list with a part missing would remove the keys of that part. */
        if (has_scopes(decoder->mapping) && skip_is_error(fault.reason))
            skip_message(decoder, fault);
    } while (is_whole && rest.len && has_room(decoder));
}

const struct decoded *decoder_run(struct decoder *decoder, const struct codec_message *message)
{
    begin(decoder, message);
    if (message->payload.len > MESSAGE_BYTES_MAX) {
        decoder_skip(decoder, SKIP_TOO_LARGE, SLICE("more than 16 MB"));
    } else if (read_key(decoder, message)) {
        if (decoder->mapping->is_delimited)
            read_delimited(decoder, *message);
        else
            read_message(decoder, message);
    }
    decoder->result.records = decoder->records;
    decoder->result.scopes = decoder->scopes;
    decoder->result.skips = decoder->skips;
    decoder->result.registry_request = decoder->parser.registry_request;
    return &decoder->result;
}

bool decoder_take_registry_answer(struct decoder *decoder, long status, struct slice body)
{
    return registry_take_answer(decoder->parser.registry, status, body);
}

void decoder_forget_refused_schemas(struct decoder *decoder)
{
    if (decoder->parser.registry)
        registry_forget_refusals(decoder->parser.registry);
}

void decoder_release(struct decoder *decoder)
{
    parser_reset(&decoder->parser);
    arena_reset(&decoder->arena);
    free(decoder->records);
    decoder->records = NULL;
    decoder->record_capacity = 0;
    free(decoder->levels);
    decoder->levels = NULL;
    decoder->level_capacity = 0;
}

uint64_t decoder_warnings_version(const struct decoder *decoder)
{
    return decoder->lookup.unmatched.version + decoder->parser.warnings.len;
}

void decoder_add_warnings(const struct decoder *decoder, struct buf *out)
{
    buf_add(out, buf_slice(&decoder->parser.warnings));
    unmatched_describe(&decoder->lookup.unmatched, out);
}
