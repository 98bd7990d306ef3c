/* protobuf-c unpacks one level of a message at a time, into an arena for that depth. The values
 * move to the tree, and the arena is free for the next message of that depth. */
#include "../parser.h"

#include "wire.h"

struct message_level {
    struct parser *parser;
    unsigned depth;
    bool exhausted;
    struct wire_field_state *states; /* NULL unless the message had to be tidied */
};

static bool read_message(struct parser *parser, unsigned depth, const struct schema_type *type,
                         struct slice bytes, struct node *node);

static void *level_alloc(void *context, size_t size)
{
    struct message_level *level = context;
    struct parser *parser = level->parser;
    if (parser->tree.total + parser->level_bytes + size > MESSAGE_MEMORY_MAX) {
        level->exhausted = true;
        return NULL;
    }
    struct arena *arena = &parser->levels[level->depth];
    size_t before = arena->total;
    void *memory = arena_alloc(arena, size);
    parser->level_bytes += arena->total - before;
    return memory;
}

static void level_free(void *context, void *memory)
{
    (void)context;
    (void)memory;
}

static struct slice bytes_of(const ProtobufCBinaryData *bytes)
{
    return (struct slice){(const char *)bytes->data, bytes->len};
}

static void read_enum(const struct schema_type *type, int32_t number, struct node *node)
{
    node->kind = NODE_ENUM;
    node->enum_number = number;
    node->value = (struct value){VALUE_INT, .integer = number};
    for (size_t i = 0; i < type->value_count; i++) {
        if (type->values[i].number == number) {
            node->value = (struct value){VALUE_STRING, .text = type->values[i].name};
            return;
        }
    }
}

/* `node` is all zeros, but for its name and `implied`. It is filled member by member, because
 * copying a struct that has just been written stalls the processor. */
static inline void read_scalar(struct arena *tree, const struct schema_field *field,
                               const struct unpacked_field *stored, struct node *node)
{
    struct value *value = &node->value;
    switch (field->type) {
    case TYPE_DOUBLE:
        value->type = VALUE_DOUBLE;
        value->real = stored->real;
        break;
    case TYPE_FLOAT:
        value->type = VALUE_FLOAT;
        value->single = stored->single;
        break;
    case TYPE_INT64:
    case TYPE_SINT64:
    case TYPE_SFIXED64:
        value->type = VALUE_INT;
        value->integer = stored->i64;
        break;
    case TYPE_UINT64:
    case TYPE_FIXED64:
        value->type = VALUE_UINT;
        value->natural = stored->u64;
        break;
    case TYPE_UINT32:
    case TYPE_FIXED32:
        value->type = VALUE_INT;
        value->integer = stored->u32;
        break;
    case TYPE_BOOL:
        value->type = VALUE_BOOL;
        value->boolean = stored->u64 != 0;
        break;
    case TYPE_STRING:
        value->type = VALUE_STRING;
        value->text = arena_copy(tree, bytes_of(&stored->bytes));
        break;
    case TYPE_BYTES:
        value->type = VALUE_STRING;
        value->text = node_base64(tree, bytes_of(&stored->bytes));
        break;
    case TYPE_ENUM:
        read_enum(field->inner, stored->i32, node);
        break;
    default:
        value->type = VALUE_INT;
        value->integer = stored->i32;
    }
}

static bool read_single(const struct message_level *level, const struct schema_field *field,
                        const struct unpacked_field *stored, struct node *node)
{
    if (field->type == TYPE_MESSAGE)
        return read_message(level->parser, level->depth + 1, field->inner, bytes_of(&stored->bytes),
                            node);
    read_scalar(&level->parser->tree, field, stored, node);
    return true;
}

static size_t element_size(ProtobufCType type)
{
    switch (type) {
    case PROTOBUF_C_TYPE_BYTES:
        return sizeof(ProtobufCBinaryData);
    case PROTOBUF_C_TYPE_DOUBLE:
    case PROTOBUF_C_TYPE_INT64:
    case PROTOBUF_C_TYPE_UINT64:
    case PROTOBUF_C_TYPE_SINT64:
    case PROTOBUF_C_TYPE_FIXED64:
    case PROTOBUF_C_TYPE_SFIXED64:
        return sizeof(uint64_t);
    default:
        return sizeof(uint32_t);
    }
}

/* Turns a map's {key, value} message into the value, named by the key. False if it has none. */
static bool name_map_entry(struct parser *parser, struct node *entry)
{
    if (entry->children[0].kind == NODE_UNREADABLE)
        return false;
    struct slice name = value_text(&entry->children[0].value, &parser->text);
    *entry = entry->children[1];
    entry->name = arena_copy(&parser->tree, name);
    entry->implied = entry->kind == NODE_UNREADABLE;
    return true;
}

static struct node unreadable(struct slice name)
{
    return (struct node){.name = name, .kind = NODE_UNREADABLE, .implied = true, .count = 0};
}

static bool read_list(const struct message_level *level, const struct schema_field *field,
                      size_t size, const struct unpacked_field *stored, struct node *node)
{
    node->kind = field_is_map(field) ? NODE_MAP : NODE_ARRAY;
    node->count = stored->count;
    node->children = parser_nodes(level->parser, stored->count);
    if (!node->children)
        return false;
    for (size_t i = 0; i < stored->count; i++) {
        struct unpacked_field element = {0};
        memcpy(&element, (const char *)stored->elements + i * size, size);
        node->children[i] = (struct node){0};
        if (!read_single(level, field, &element, &node->children[i]))
            return false;
        if (node->kind == NODE_MAP && !name_map_entry(level->parser, &node->children[i])) {
            *node = unreadable(node->name);
            return true;
        }
    }
    if (node->kind == NODE_MAP && node->count > 1)
        node_drop_repeated_names(node);
    return true;
}

/* Protobuf defines the merging of a message's pieces as parsing them end to end. */
static bool read_pieces(struct message_level *level, const struct schema_field *field,
                        const struct unpacked_field *stored, struct node *node)
{
    const ProtobufCBinaryData *pieces = stored->elements;
    if (stored->count == 1)
        return read_single(level, field, &(struct unpacked_field){.bytes = pieces[0]}, node);
    size_t size = 0;
    for (size_t i = 0; i < stored->count; i++)
        size += pieces[i].len;
    struct unpacked_field whole = {.bytes = {0, level_alloc(level, size)}};
    if (!whole.bytes.data)
        return parser_fail(level->parser, SKIP_TOO_LARGE, SLICE("too many values"));
    for (size_t i = 0; i < stored->count; i++) {
        if (pieces[i].len)
            memcpy(whole.bytes.data + whole.bytes.len, pieces[i].data, pieces[i].len);
        whole.bytes.len += pieces[i].len;
    }
    return read_single(level, field, &whole, node);
}

/* A message starts as zeros, so `has` shows in `count` too. */
static bool is_on_wire(const struct unpacked *message, size_t index)
{
    return message->fields[index].count != 0;
}

static bool is_mistyped(const struct message_level *level, size_t index)
{
    return level->states && level->states[index].mistyped;
}

static bool read_field(struct message_level *level, const struct schema_field *field,
                       const ProtobufCFieldDescriptor *descriptor,
                       const struct unpacked_field *stored, struct node *node)
{
    if (field->repeated)
        return read_list(level, field, element_size(descriptor->type), stored, node);
    if (field->type == TYPE_MESSAGE)
        return read_pieces(level, field, stored, node);
    read_scalar(&level->parser->tree, field, stored, node);
    return true;
}

static bool is_implied_by_schema(const struct schema_field *field)
{
    return field->plain || field->repeated;
}

static size_t count_members(const struct message_level *level, const struct schema_type *type,
                            const struct unpacked *message)
{
    size_t count = 0;
    for (size_t i = 0; i < type->field_count; i++)
        count += is_on_wire(message, i) || is_implied_by_schema(&type->fields[i]) ||
                 is_mistyped(level, i);
    return count;
}

/* A field that came only with another wire type is unreadable: its zero would be a wrong value. */
static bool read_fields(struct message_level *level, const struct schema_type *type,
                        const struct unpacked *message, struct node *node)
{
    node->kind = NODE_OBJECT;
    node->count = count_members(level, type, message);
    node->defaults = type->defaults;
    node->children = parser_nodes(level->parser, node->count);
    if (!node->children)
        return false;
    struct node *child = node->children;
    for (size_t i = 0; child < node->children + node->count; i++) {
        const struct schema_field *field = &type->fields[i];
        bool implied = !is_on_wire(message, i);
        if (implied && is_mistyped(level, i)) {
            *child++ = unreadable(field->name);
        } else if (!implied || is_implied_by_schema(field)) {
            *child = (struct node){0};
            child->name = field->name;
            child->implied = implied;
            if (!read_field(level, field, &type->descriptor.fields[i], &message->fields[i],
                            child++))
                return false;
        }
    }
    return true;
}

/* Tells a message of another type from an empty one. Below the top, a missing required field is
 * merely absent: one faulty record must not cost the others. */
static bool check_root(const struct message_level *level, const struct schema_type *type,
                       const struct unpacked *message)
{
    struct parser *parser = level->parser;
    parser->foreign = message->base.n_unknown_fields > 0 || level->states;
    for (size_t i = 0; (parser->foreign || type->has_required) && i < type->field_count; i++) {
        if (parser->foreign && is_on_wire(message, i))
            parser->foreign = false;
        if (type->fields[i].required && !is_on_wire(message, i)) {
            parser->text.len = 0;
            buf_printf(&parser->text, "the required field %s is missing", type->fields[i].name.ptr);
            return parser_fail(parser, SKIP_BAD_PROTOBUF, buf_slice(&parser->text));
        }
    }
    return !(parser->foreign && level->states) ||
           parser_fail(parser, SKIP_BAD_PROTOBUF, type->name);
}

/* It may also be true of a type with more than 64 oneofs, which costs only time. */
static bool sets_a_oneof_twice(const struct schema_type *type, const struct unpacked *message)
{
    uint64_t set = 0;
    for (size_t i = 0; i < type->field_count; i++) {
        if (!is_on_wire(message, i) || !type->fields[i].oneof)
            continue;
        uint64_t bit = UINT64_C(1) << type->fields[i].oneof % 64;
        if (set & bit)
            return true;
        set |= bit;
    }
    return false;
}

static const struct unpacked *unpack(struct message_level *level, const struct schema_type *type,
                                     struct slice bytes)
{
    ProtobufCAllocator allocator = {level_alloc, level_free, level};
    return (const struct unpacked *)protobuf_c_message_unpack(
        &type->descriptor, &allocator, bytes.len, (const uint8_t *)bytes.ptr);
}

static const struct unpacked *unpack_tidied(struct message_level *level,
                                            const struct schema_type *type, struct slice bytes)
{
    size_t size = type->field_count * sizeof *level->states;
    ProtobufCBinaryData tidied = {0, level_alloc(level, bytes.len)};
    level->states = level_alloc(level, size);
    if (!tidied.data || !level->states)
        return NULL;
    memset(level->states, 0, size);
    return wire_tidy(type, bytes, level->states, &tidied) ? unpack(level, type, bytes_of(&tidied))
                                                          : NULL;
}

static bool read_message(struct parser *parser, unsigned depth, const struct schema_type *type,
                         struct slice bytes, struct node *node)
{
    if (depth == MESSAGE_DEPTH_MAX)
        return parser_fail(parser, SKIP_TOO_DEEP, type->name);
    struct message_level level = {parser, depth};
    const struct unpacked *message = unpack(&level, type, bytes);
    if (message ? type->has_choice && sets_a_oneof_twice(type, message) : !level.exhausted)
        message = unpack_tidied(&level, type, bytes);
    bool done = false;
    if (!message)
        parser_fail(parser, level.exhausted ? SKIP_TOO_LARGE : SKIP_BAD_PROTOBUF, type->name);
    else if (depth > 0 || check_root(&level, type, message))
        done = read_fields(&level, type, message, node);
    parser->level_bytes -= parser->levels[depth].total;
    arena_reset(&parser->levels[depth]);
    return done;
}

bool protobuf_parse(struct parser *parser, const struct schema_type *type, struct slice bytes,
                    struct node *root)
{
    *root = (struct node){0};
    return read_message(parser, 0, type, bytes, root);
}
