/* Reads each line into the mapping, then checks that the lines agree. */
#include "../format.h"

#include <stdlib.h>

#include "book_lines.h"
#include "condition.h"
#include "tickfan/base/text.h"
#include "totals.h"

#define FIELD_PREFIX "field."

struct compiler {
    struct mapping *mapping;
    struct format_lines lines;
    struct error *error;
};

static const struct mapping_line *find_line(const struct compiler *compiler, const char *key)
{
    return format_line(&compiler->lines, key);
}

static bool read_format(struct scanner *scanner)
{
    scanner->mapping->format = format_find(scanner->rest, scanner->place.line, scanner->error);
    return scanner->mapping->format != NULL;
}

static bool read_update(struct scanner *scanner)
{
    static const char *const modes[] = {
        [UPDATE_MERGE] = "merge", [UPDATE_REPLACE] = "replace", [UPDATE_SNAPSHOT] = "snapshot"};
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        if (slice_is_nocase(scanner->rest, modes[i])) {
            scanner->mapping->update = (enum update_mode)i;
            return true;
        }
    }
    return error_at(scanner->error, scanner->place.line,
                    "update must be merge, replace or snapshot");
}

static bool read_records(struct scanner *scanner)
{
    struct mapping *mapping = scanner->mapping;
    mapping->records_place = scanner->place;
    mapping->records_none = slice_is_nocase(scanner->rest, "none");
    if (!mapping->records_none)
        mapping->records = grammar_records(scanner);
    return mapping->records_none || mapping->records;
}

static bool append_condition(struct scanner *scanner, struct condition **link)
{
    while (*link)
        link = &(*link)->next;
    *link = condition_read(scanner);
    return *link != NULL;
}

static bool read_text(struct scanner *scanner, struct text_rule **rule)
{
    *rule = grammar_text(scanner);
    return *rule != NULL;
}

static bool read_sparse(struct scanner *scanner)
{
    struct mapping *mapping = scanner->mapping;
    /* Also the fields of the envelope, which a field line can name. */
    if (slice_is(scanner->rest, "*"))
        scanner->rest = SLICE("*, /");
    mapping->sparse_place = scanner->place;
    mapping->sparse = grammar_paths(scanner);
    return mapping->sparse != NULL;
}

static bool read_order_by(struct scanner *scanner)
{
    struct mapping *mapping = scanner->mapping;
    mapping->order_by = arena_zalloc(&mapping->arena, 1, sizeof *mapping->order_by);
    const struct conversion *conversion = &mapping->order_by->conversion;
    if (!grammar_field(scanner, mapping->order_by))
        return false;
    return (conversion->type != AS_STRING && conversion->type != AS_DECIMAL &&
            !conversion->scales && !conversion->rounds) ||
           error_at(scanner->error, scanner->place.line,
                    "order_by takes the path of a time or a counter");
}

static bool read_field(struct scanner *scanner, struct slice name)
{
    struct mapping *mapping = scanner->mapping;
    if (name.len == 0 || name.len > FIELD_NAME_BYTES_MAX || !text_is_utf8(name) ||
        memchr(name.ptr, ',', name.len))
        return error_at(scanner->error, scanner->place.line,
                        "a field's name is 1 to %d bytes of UTF-8, without commas",
                        FIELD_NAME_BYTES_MAX);
    if (mapping->field_count == RECORD_FIELDS_MAX)
        return error_at(scanner->error, scanner->place.line, "a source has at most %d fields",
                        RECORD_FIELDS_MAX);
    struct field_rule *rule = &mapping->fields[mapping->field_count++];
    rule->name = arena_copy(&mapping->arena, name);
    return totals_read_kind(scanner, &rule->total) && grammar_field(scanner, rule);
}

static bool read_value(struct scanner *scanner, struct slice key)
{
    struct mapping *mapping = scanner->mapping;
    if (slice_starts_with(key, SLICE(FIELD_PREFIX)))
        return read_field(scanner, slice_skip(key, strlen(FIELD_PREFIX)));
    if (slice_is(key, "format"))
        return read_format(scanner);
    if (slice_is(key, "update"))
        return read_update(scanner);
    if (slice_is(key, "records"))
        return read_records(scanner);
    if (slice_is(key, "where"))
        return append_condition(scanner, &mapping->where);
    if (slice_is(key, "remove_when"))
        return append_condition(scanner, &mapping->remove_when);
    if (slice_is(key, "snapshot_when"))
        return (mapping->snapshot_when = condition_read_in_full(scanner)) != NULL;
    if (book_lines_take(key))
        return book_lines_read(scanner, key);
    if (slice_is(key, "key"))
        return read_text(scanner, &mapping->key);
    if (slice_is(key, "owner"))
        return read_text(scanner, &mapping->owner);
    if (slice_is(key, "scope"))
        return read_text(scanner, &mapping->scope);
    if (slice_is(key, "event_id"))
        return read_text(scanner, &mapping->event_id);
    if (slice_is(key, "sparse"))
        return read_sparse(scanner);
    if (slice_is(key, "null_values"))
        return (mapping->null_values = grammar_texts(scanner)) != NULL;
    if (slice_is(key, "order_by"))
        return read_order_by(scanner);
    if (totals_takes_key(key))
        return totals_read_line(scanner, key);
    return format_any_takes(key.ptr) || error_at(scanner->error, scanner->place.line,
                                                 "%.*s is not a mapping key", SLICE_ARG(key));
}

static bool may_repeat(struct slice key)
{
    return slice_is(key, "where") || slice_is(key, "bids") || slice_is(key, "asks");
}

static bool read_line(const struct compiler *compiler, const struct mapping_line *line)
{
    struct slice value = slice_trim(slice_of(line->value));
    if (!may_repeat(slice_of(line->key)) && find_line(compiler, line->key) != line)
        return error_at(compiler->error, line->line, "%s is given twice", line->key);
    if (value.len == 0)
        return error_at(compiler->error, line->line, "%s needs a value", line->key);
    if (value.len > MAPPING_LINE_BYTES_MAX)
        return error_at(compiler->error, line->line, "the line is longer than 64 KB");
    struct buf text = {0};
    buf_printf(&text, "%s = %.*s", line->key, SLICE_ARG(value));
    struct rule_place place = {line->line, arena_copy(&compiler->mapping->arena, buf_slice(&text))};
    buf_fini(&text);
    struct scanner scanner = {compiler->mapping, place, value, compiler->error};
    return read_value(&scanner, slice_of(line->key));
}

static void default_key(const struct compiler *compiler, enum stream_kind kind)
{
    struct mapping *mapping = compiler->mapping;
    const struct mapping_line *schema = find_line(compiler, "schema");
    struct rule_place place = {schema ? schema->line : 0, SLICE("key = symbol, the default")};
    struct scanner scanner = {mapping, place, SLICE("symbol"), compiler->error};
    mapping->key = grammar_text(&scanner);
    mapping->key_optional = mapping->key->part.path->may_be_absent = kind == STREAM_LOG;
}

static bool refuse(const struct compiler *compiler, const char *key, const char *why)
{
    const struct mapping_line *line = find_line(compiler, key);
    return !line || error_at(compiler->error, line->line, "%s %s", key, why);
}

static bool lines_agree(const struct compiler *compiler)
{
    const struct mapping *mapping = compiler->mapping;
    if (!format_check_keys(mapping->format, &compiler->lines, compiler->error))
        return false;
    if (mapping->nested_name.len && !mapping->nests_json && mapping->format != format_default())
        return refuse(compiler, "records",
                      "takes 'as json'; a message's name needs format = protobuf");
    if (mapping->records_none && mapping->uses_entry)
        return refuse(compiler, "records", "= none leaves no map for $entry");
    if (mapping->update == UPDATE_SNAPSHOT)
        return refuse(compiler, "snapshot_when",
                      "has no use with update = snapshot, which takes every message for one");
    return mapping->snapshot_when ||
           refuse(compiler, "scope", "needs update = snapshot, or snapshot_when");
}

static bool compile(const struct compiler *compiler, enum stream_kind kind)
{
    struct mapping *mapping = compiler->mapping;
    mapping->format = format_default();
    for (size_t i = 0; i < compiler->lines.count; i++) {
        if (!read_line(compiler, &compiler->lines.items[i]))
            return false;
    }
    if (!mapping->key)
        default_key(compiler, kind);
    if (mapping->remove_when)
        condition_expect_absence(mapping->remove_when);
    if (mapping->snapshot_when)
        condition_expect_absence(mapping->snapshot_when);
    if (kind != STREAM_STATE && !refuse(compiler, "snapshot_when", "needs a state stream"))
        return false;
    if (!lines_agree(compiler))
        return false;
    if (!totals_compile(mapping, &compiler->lines, kind, compiler->error))
        return false;
    if (!book_lines_finish(mapping, compiler->lines.items, compiler->lines.count, kind,
                           compiler->error))
        return false;
    return !mapping->format->compile ||
           mapping->format->compile(mapping, &compiler->lines, compiler->error);
}

static struct mapping *create(const struct mapping_line *lines, size_t count, enum stream_kind kind,
                              const struct slice *schema, struct error *error)
{
    struct compiler compiler = {
        mem_zalloc(1, sizeof(struct mapping)), {lines, count, schema}, error};
    if (compile(&compiler, kind))
        return compiler.mapping;
    mapping_destroy(compiler.mapping);
    return NULL;
}

struct mapping *mapping_compile(const struct mapping_line *lines, size_t count,
                                enum stream_kind kind, struct error *error)
{
    return create(lines, count, kind, NULL, error);
}

struct mapping *mapping_compile_with_schema(const struct mapping_line *lines, size_t count,
                                            enum stream_kind kind, struct slice schema,
                                            struct error *error)
{
    return create(lines, count, kind, &schema, error);
}

void mapping_destroy(struct mapping *mapping)
{
    if (!mapping)
        return;
    if (mapping->format_state)
        mapping->format->destroy(mapping->format_state);
    condition_fini_all(mapping);
    schema_fini(&mapping->schema);
    arena_fini(&mapping->arena);
    free(mapping);
}

enum update_mode mapping_update_mode(const struct mapping *mapping)
{
    return mapping->update;
}

bool mapping_has_owner(const struct mapping *mapping)
{
    return mapping->owner != NULL;
}

bool mapping_names_fields(const struct mapping *mapping)
{
    return mapping->field_count || mapping->book.lists;
}

bool mapping_reads_headers(const struct mapping *mapping)
{
    return mapping->uses_headers;
}

bool mapping_reads_entry_fields(const struct mapping *mapping)
{
    return mapping->reads_entry_fields;
}

bool mapping_is_json(const struct mapping *mapping)
{
    return mapping->format->is_text;
}

bool mapping_may_yield(const struct mapping *mapping, const char *field)
{
    if (totals_adds_field(mapping, slice_of(field)))
        return true;
    for (size_t i = 0; i < mapping->field_count; i++) {
        if (slice_is(mapping->fields[i].name, field))
            return true;
    }
    if (mapping->book.lists)
        return book_lines_yield(mapping, slice_of(field));
    return mapping->field_count == 0 &&
           (!mapping->message || path_check_may_yield(mapping, slice_of(field)));
}

void mapping_make_revocations(struct mapping *mapping)
{
    mapping->makes_revocations = true;
}
