#include "schema.h"

#include <stdlib.h>

#include "../mapping/convert.h"

enum {
    FIELD_NUMBER_MAX = (1 << 29) - 1,
    TYPE_FIELDS_MAX = 4096,
};

/* Strings are read as bytes, because protobuf-c cuts a string at its first NUL. Messages are too,
 * because it would follow them to any depth; protobuf.c unpacks one level at a time. */
static const ProtobufCType stored_as[] = {
    [TYPE_DOUBLE] = PROTOBUF_C_TYPE_DOUBLE,     [TYPE_FLOAT] = PROTOBUF_C_TYPE_FLOAT,
    [TYPE_INT64] = PROTOBUF_C_TYPE_INT64,       [TYPE_UINT64] = PROTOBUF_C_TYPE_UINT64,
    [TYPE_INT32] = PROTOBUF_C_TYPE_INT32,       [TYPE_FIXED64] = PROTOBUF_C_TYPE_FIXED64,
    [TYPE_FIXED32] = PROTOBUF_C_TYPE_FIXED32,   [TYPE_BOOL] = PROTOBUF_C_TYPE_UINT64,
    [TYPE_STRING] = PROTOBUF_C_TYPE_BYTES,      [TYPE_MESSAGE] = PROTOBUF_C_TYPE_BYTES,
    [TYPE_BYTES] = PROTOBUF_C_TYPE_BYTES,       [TYPE_UINT32] = PROTOBUF_C_TYPE_UINT32,
    [TYPE_ENUM] = PROTOBUF_C_TYPE_INT32,        [TYPE_SFIXED32] = PROTOBUF_C_TYPE_SFIXED32,
    [TYPE_SFIXED64] = PROTOBUF_C_TYPE_SFIXED64, [TYPE_SINT32] = PROTOBUF_C_TYPE_SINT32,
    [TYPE_SINT64] = PROTOBUF_C_TYPE_SINT64,
};

struct schema_type *schema_add(struct schema *schema, struct slice name)
{
    schema->types =
        mem_grow(schema->types, schema->count, &schema->capacity, sizeof *schema->types);
    struct schema_type *type = &schema->types[schema->count++];
    *type = (struct schema_type){.name = arena_copy(&schema->arena, name)};
    return type;
}

const struct schema_type *schema_find(const struct schema *schema, struct slice name)
{
    /* A type begins with its name. */
    return bsearch(&name, schema->types, schema->count, sizeof *schema->types, slice_order);
}

void schema_fini(struct schema *schema)
{
    free(schema->types);
    arena_fini(&schema->arena);
}

static int by_number(const void *a, const void *b)
{
    const struct schema_field *left = a;
    const struct schema_field *right = b;
    return (left->number > right->number) - (left->number < right->number);
}

static bool fields_are_sound(const struct schema_type *type)
{
    uint32_t previous = 0;
    for (size_t i = 0; i < type->field_count; i++) {
        const struct schema_field *field = &type->fields[i];
        if (field->number <= previous || field->number > FIELD_NUMBER_MAX ||
            field->type < TYPE_DOUBLE || field->type > TYPE_SINT64 ||
            (field->oneof && field->repeated) || (type->is_map_entry && field->repeated))
            return false;
        previous = field->number;
    }
    return !type->is_map_entry || (type->field_count == 2 && type->fields[0].type != TYPE_MESSAGE);
}

static bool resolve(const struct schema *schema, struct schema_field *field, struct error *error)
{
    if (field->type != TYPE_MESSAGE && field->type != TYPE_ENUM)
        return true;
    field->inner = schema_find(schema, field->type_name);
    if (field->inner && field->inner->is_enum == (field->type == TYPE_ENUM))
        return true;
    return error_set(error, "it lacks the type %.*s; run protoc with --include_imports",
                     SLICE_ARG(field->type_name));
}

static unsigned field_offset(size_t index)
{
    return (unsigned)(offsetof(struct unpacked, fields) + index * sizeof(struct unpacked_field));
}

static void link_oneof(struct schema_type *type, struct schema_field *field)
{
    while (field->oneof && type->fields[field->oneof_first].oneof != field->oneof)
        field->oneof_first++;
    type->has_choice |= field->oneof && &type->fields[field->oneof_first] != field;
}

static void set_enum_default(const struct schema_field *field, struct node *node)
{
    for (size_t i = 0; i < field->inner->value_count && node->kind != NODE_ENUM; i++) {
        const struct enum_value *value = &field->inner->values[i];
        if (!field->default_text.ptr || slice_equal(value->name, field->default_text)) {
            node->kind = NODE_ENUM;
            node->enum_number = value->number;
            node->value = (struct value){VALUE_STRING, .text = value->name};
        }
    }
}

/* Null if it has none. A number or a text has one only if it is declared: were an unset size 0,
 * `remove_when = size == 0` would remove the record at each update that leaves the size out. */
static struct node default_of(const struct schema_field *field)
{
    struct node node = {.name = field->name, .implied = true};
    struct node text = {.value = {VALUE_STRING, .text = field->default_text}};
    struct value number;
    if (field->plain || field->repeated || field->oneof || field->type == TYPE_BYTES)
        return node;
    if (field->type == TYPE_ENUM)
        set_enum_default(field, &node);
    else if (field->type == TYPE_BOOL)
        node.value = (struct value){VALUE_BOOL, .boolean = slice_is(field->default_text, "true")};
    else if (field->default_text.ptr && field->type == TYPE_STRING)
        node.value = text.value;
    else if (field->default_text.ptr && node_to_number(&text, &(struct conversion){0}, &number))
        node.value = number;
    return node;
}

static void gather_defaults(struct arena *arena, struct schema_type *type)
{
    struct node *all = arena_zalloc(arena, 1 + type->field_count, sizeof *all);
    *all = (struct node){.kind = NODE_OBJECT, .children = all + 1};
    for (size_t i = 0; i < type->field_count; i++) {
        all->children[all->count] = default_of(&type->fields[i]);
        all->count += !node_is_null(&all->children[all->count]);
    }
    type->defaults = all->count ? all : NULL;
}

static ProtobufCFieldDescriptor describe_field(const struct schema_type *type, size_t index)
{
    const struct schema_field *field = &type->fields[index];
    /* A single message may come in several pieces, which add up. protobuf-c would keep only the
     * last piece in a oneof, so it is not told of oneofs. */
    bool many = field->repeated || field->type == TYPE_MESSAGE;
    return (ProtobufCFieldDescriptor){
        .name = field->name.ptr,
        .id = field->number,
        .label = many ? PROTOBUF_C_LABEL_REPEATED : PROTOBUF_C_LABEL_OPTIONAL,
        .type = stored_as[field->type],
        .quantifier_offset = field_offset(index) + (unsigned)offsetof(struct unpacked_field, count),
        .offset = field_offset(index),
    };
}

static void describe(struct arena *arena, struct schema_type *type)
{
    unsigned count = (unsigned)type->field_count;
    /* protobuf-c reads one range past the last. */
    ProtobufCFieldDescriptor *fields = arena_zalloc(arena, count, sizeof *fields);
    ProtobufCIntRange *ranges = arena_zalloc(arena, count + 1, sizeof *ranges);
    unsigned range_count = 0;
    for (unsigned i = 0; i < count; i++) {
        fields[i] = describe_field(type, i);
        if (i == 0 || fields[i].id != fields[i - 1].id + 1)
            ranges[range_count++] = (ProtobufCIntRange){(int)fields[i].id, i};
    }
    ranges[range_count].orig_index = count;
    type->descriptor = (ProtobufCMessageDescriptor){
        .magic = PROTOBUF_C__MESSAGE_DESCRIPTOR_MAGIC,
        .name = type->name.ptr,
        .sizeof_message = field_offset(count),
        .n_fields = count,
        .fields = count ? fields : NULL,
        .n_field_ranges = range_count,
        .field_ranges = ranges,
    };
}

static bool link_type(struct schema *schema, struct schema_type *type, struct error *error)
{
    if (type->field_count > TYPE_FIELDS_MAX)
        return error_set(error, "%s has more than %d fields", type->name.ptr, TYPE_FIELDS_MAX);
    if (type->field_count)
        qsort(type->fields, type->field_count, sizeof *type->fields, by_number);
    if (!fields_are_sound(type))
        return error_set(error, "the fields of %s are not valid", type->name.ptr);
    for (size_t i = 0; i < type->field_count; i++) {
        if (!resolve(schema, &type->fields[i], error))
            return false;
        link_oneof(type, &type->fields[i]);
        type->has_required |= type->fields[i].required;
    }
    describe(&schema->arena, type);
    gather_defaults(&schema->arena, type);
    return true;
}

bool schema_link(struct schema *schema, struct error *error)
{
    if (schema->count == 0)
        return error_set(error, "it holds no message types");
    qsort(schema->types, schema->count, sizeof *schema->types, slice_order);
    for (size_t i = 0; i < schema->count; i++) {
        if (!link_type(schema, &schema->types[i], error))
            return false;
    }
    return true;
}
