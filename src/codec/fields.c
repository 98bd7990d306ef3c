/* The fields of a record: those that the mapping names, or else all that the message has. */
#include "decoder_state.h"

#include <math.h>

#include "mapping/convert.h"
#include "tickfan/base/number.h"
#include "tickfan/base/text.h"

static const struct conversion as_it_is;

static void add_json(struct decoder *decoder, const struct node *node,
                     const struct conversion *conversion);

/* Stops early, as if done, once the text is too long to be kept. */
static void add_children(struct decoder *decoder, const struct node *node,
                         const struct conversion *conversion)
{
    struct buf *out = &decoder->array_text;
    bool named = node->kind != NODE_ARRAY;
    buf_add_char(out, named ? '{' : '[');
    for (size_t i = 0; i < node->count && out->len <= VALUE_BYTES_MAX; i++) {
        buf_add_text(out, i ? "," : "");
        if (named) {
            text_add_json(out, node->children[i].name);
            buf_add_char(out, ':');
        }
        add_json(decoder, &node->children[i], conversion);
    }
    buf_add_char(out, named ? '}' : ']');
}

/* An element that does not convert becomes null, so that the others keep their places. */
static void add_json(struct decoder *decoder, const struct node *node,
                     const struct conversion *conversion)
{
    bool has_members = node->kind == NODE_OBJECT || node->kind == NODE_MAP;
    if (node->kind == NODE_ARRAY || (has_members && conversion_is_none(conversion))) {
        add_children(decoder, node, conversion);
        return;
    }
    struct value value;
    if (!convert(node, conversion, &decoder->scalar_text, &value)) {
        value = (struct value){VALUE_GONE};
        decoder->bad_element = node;
    }
    value_add_json(&decoder->array_text, &value);
}

static bool note_bad_value(struct decoder *decoder, struct slice name, const struct node *node,
                           const struct conversion *conversion)
{
    return decoder_skip_advising(decoder, SKIP_BAD_VALUE, name, convert_advice(node, conversion));
}

static void note_bad_element(struct decoder *decoder, struct slice name,
                             const struct conversion *conversion)
{
    decoder->scalar_text.len = 0;
    buf_printf(&decoder->scalar_text, "an element of %.*s", SLICE_ARG(name));
    note_bad_value(decoder, arena_copy(&decoder->arena, buf_slice(&decoder->scalar_text)),
                   decoder->bad_element, conversion);
}

static bool set_value(struct decoder *decoder, struct record_field *field, const struct node *node,
                      const struct conversion *conversion)
{
    struct value *value = &field->value;
    if (node->kind != NODE_ARRAY) {
        if (!convert(node, conversion, &decoder->scalar_text, value))
            return note_bad_value(decoder, field->name, node, conversion);
        if (value->type == VALUE_STRING && value->text.ptr == decoder->scalar_text.ptr)
            value->text = arena_copy(&decoder->arena, value->text);
        return true;
    }
    decoder->array_text.len = 0;
    decoder->bad_element = NULL;
    add_json(decoder, node, conversion);
    if (decoder->bad_element)
        note_bad_element(decoder, field->name, conversion);
    *value = (struct value){VALUE_JSON, .text = buf_slice(&decoder->array_text)};
    if (value->text.len <= VALUE_BYTES_MAX)
        value->text = arena_copy(&decoder->arena, value->text);
    else
        decoder->wasted_bytes += value->text.len;
    return true;
}

static bool convert_value(struct decoder *decoder, struct record_field *field,
                          const struct node *node, const struct conversion *conversion)
{
    const struct value *value = &field->value;
    return set_value(decoder, field, node, conversion) &&
           (value->type < VALUE_STRING || value->text.len <= VALUE_BYTES_MAX ||
            decoder_skip(decoder, SKIP_VALUE_TOO_LARGE, field->name));
}

/* Returns the field, or NULL after a skip. */
static inline struct record_field *add_field(struct decoder *decoder, struct slice name,
                                             const struct node *node,
                                             const struct conversion *conversion)
{
    if (decoder->field_count == RECORD_FIELDS_MAX) {
        decoder_skip(decoder, SKIP_TOO_MANY_FIELDS, name);
        return NULL;
    }
    struct record_field *field = &decoder->fields[decoder->field_count];
    *field = (struct record_field){0};
    field->name = name;
    /* Most fields are numbers that are taken as they are. */
    if (node->kind == NODE_SCALAR && node->value.type < VALUE_STRING &&
        conversion_is_none(conversion))
        field->value = node->value;
    else if (!convert_value(decoder, field, node, conversion))
        return NULL;
    decoder->field_count++;
    return field;
}

/* What has no value adds nothing to a total. */
static struct record_field *add_total_input(struct decoder *decoder, const struct node *node,
                                            const struct field_rule *rule)
{
    static const struct node one = {.value = {VALUE_INT, .integer = 1}};
    struct record_field *field = NULL;
    if (rule->total != TOTAL_COUNT)
        field = add_field(decoder, rule->name, node, &rule->conversion);
    else if (!node_is_null(node))
        field = add_field(decoder, rule->name, &one, &as_it_is);
    if (!field)
        return NULL;
    if (!value_is_gone(&field->value)) {
        if (rule->total == TOTAL_FIRST || isfinite(value_number(&field->value)))
            return field;
        decoder_skip_advising(decoder, SKIP_BAD_VALUE, rule->name, "this total needs a number");
    }
    decoder->field_count--;
    return NULL;
}

static void add_mapped(struct decoder *decoder)
{
    for (unsigned i = 0; i < decoder->mapping->field_count; i++) {
        const struct field_rule *rule = &decoder->mapping->fields[i];
        const struct node *node = lookup_path(&decoder->lookup, rule->path);
        if (!node || node->unchanged)
            continue;
        struct record_field *field = rule->total
                                         ? add_total_input(decoder, node, rule)
                                         : add_field(decoder, rule->name, node, &rule->conversion);
        if (field)
            field->rule = (uint8_t)i;
    }
}

static inline void add_leaf(struct decoder *decoder, struct slice name, const struct node *node)
{
    if (name.len > FIELD_NAME_BYTES_MAX) {
        decoder_skip(decoder, SKIP_VALUE_TOO_LARGE, (struct slice){name.ptr, FIELD_NAME_BYTES_MAX});
        return;
    }
    struct record_field *field = add_field(decoder, name, node, &as_it_is);
    if (field)
        field->removes_members = node_is_null(node);
}

/* No parser has checked the keys of a map, or the names in a Redis Stream entry. */
static void add_joined_leaf(struct decoder *decoder, const struct node *node)
{
    struct slice name = {decoder->prefix.ptr, MIN(decoder->prefix.len, FIELD_NAME_BYTES_MAX + 1)};
    name = arena_copy(&decoder->arena, name);
    if (name.len <= FIELD_NAME_BYTES_MAX && !text_is_utf8(name))
        decoder_skip(decoder, SKIP_BAD_VALUE, name);
    else
        add_leaf(decoder, name, node);
}

static void add_members(struct decoder *decoder, const struct node *parent)
{
    struct buf *prefix = &decoder->prefix;
    size_t outer = prefix->len;
    bool names_are_whole =
        outer == 0 && parent->kind == NODE_OBJECT && !decoder->mapping->reads_entry_fields;
    for (size_t i = 0; i < parent->count; i++, prefix->len = outer) {
        const struct node *node = &parent->children[i];
        if (node->unchanged || node == decoder->key_node || node == decoder->owner_node)
            continue;
        bool is_leaf = node->kind != NODE_OBJECT && node->kind != NODE_MAP;
        if (is_leaf && names_are_whole) {
            add_leaf(decoder, node->name, node);
            continue;
        }
        if (parent->kind == NODE_ARRAY)
            number_add_uint(prefix, i);
        else
            buf_add(prefix, node->name);
        if (is_leaf) {
            add_joined_leaf(decoder, node);
        } else {
            buf_add_char(prefix, '.');
            add_members(decoder, node);
        }
    }
}

static void warn_once(struct decoder *decoder, bool *warned, const char *text)
{
    if (!*warned)
        buf_printf(&decoder->parser.warnings, "a revocation refuses nobody: %s\n", text);
    *warned = true;
}

static void check_revocation(struct decoder *decoder, struct slice key, const struct value *before)
{
    if (!slice_starts_with(key, SLICE("sub:")) && !slice_starts_with(key, SLICE("sid:")) &&
        !slice_starts_with(key, SLICE("jti:")))
        warn_once(decoder, &decoder->warned_of_revoked_key,
                  "its key must be sub:VALUE, sid:VALUE or jti:VALUE");
    /* As ms that is before 1974, and as seconds after the year 5000. */
    if (before && value_number(before) < 1e11)
        warn_once(decoder, &decoder->warned_of_seconds,
                  "its \"before\" looks like seconds, and must be Unix ms");
}

static void add_revocation_fields(struct decoder *decoder, struct slice key)
{
    decoder->field_count = MIN(decoder->field_count, RECORD_FIELDS_MAX - 2);
    const struct value *before = NULL;
    for (size_t i = 0; i < decoder->field_count; i++)
        if (slice_is(decoder->fields[i].name, "before"))
            before = &decoder->fields[i].value;
    check_revocation(decoder, key, before);
    if (!before)
        decoder->fields[decoder->field_count++] =
            (struct record_field){SLICE("before"), .value = {VALUE_GONE}};
    decoder->fields[decoder->field_count++] =
        (struct record_field){SLICE("$revoked"), .value = {VALUE_BOOL, .boolean = true}};
}

void fields_fill(struct decoder *decoder, struct decoded_record *record)
{
    decoder->field_count = 0;
    if (mapping_names_fields(decoder->mapping))
        add_mapped(decoder);
    else
        add_members(decoder, decoder->lookup.record);
    if (decoder->mapping->makes_revocations)
        add_revocation_fields(decoder, record->key);
    size_t size = decoder->field_count * sizeof *decoder->fields;
    record->fields = memcpy(arena_alloc(&decoder->arena, size), decoder->fields, size);
    record->field_count = decoder->field_count;
}
