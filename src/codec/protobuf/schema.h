/* Protobuf message types known at run time, each with a descriptor for protobuf-c. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "tickfan/base/arena.h"
#include "tickfan/base/error.h"

enum {
    SCHEMA_BYTES_MAX = 16 * 1024 * 1024,
    SCHEMA_NAME_BYTES_MAX = 1024,
    MESSAGE_INDEX_DEPTH_MAX = 32,
};

/* Numbered as in descriptor.proto. */
enum field_type {
    TYPE_UNKNOWN, /* in the outline of another format: it may be anything */
    TYPE_DOUBLE,
    TYPE_FLOAT,
    TYPE_INT64,
    TYPE_UINT64,
    TYPE_INT32,
    TYPE_FIXED64,
    TYPE_FIXED32,
    TYPE_BOOL,
    TYPE_STRING,
    TYPE_GROUP,
    TYPE_MESSAGE,
    TYPE_BYTES,
    TYPE_UINT32,
    TYPE_ENUM,
    TYPE_SFIXED32,
    TYPE_SFIXED64,
    TYPE_SINT32,
    TYPE_SINT64,
};

struct schema_field {
    struct slice name;
    uint32_t number;
    enum field_type type;
    struct slice type_name; /* of a message or an enum */
    bool repeated;
    bool required;
    bool plain;                /* has no presence: off the wire, it is its zero */
    uint32_t oneof;            /* from 1; 0 outside any */
    struct slice default_text; /* of `[default = ...]`; its `ptr` is NULL without one */
    /* Set by schema_link. */
    const struct schema_type *inner; /* what `type_name` names */
    size_t oneof_first;              /* the index of the first member of its oneof */
};

struct enum_value {
    int32_t number;
    struct slice name;
};

struct schema_type {
    struct slice name;
    bool is_enum;
    bool is_map_entry;
    struct schema_field *fields;
    size_t field_count;
    struct enum_value *values;
    size_t value_count;
    /* Set by schema_link. */
    ProtobufCMessageDescriptor descriptor;
    bool has_choice; /* one of its oneofs has several members */
    bool has_required;
    const struct node *defaults; /* for the node of each such message; may be NULL */
};

/* Where a type is in its .proto, as Confluent's frame says it: {1, 2} is the third message inside
 * the second. */
struct message_index {
    size_t depth; /* 0 for none */
    uint32_t places[MESSAGE_INDEX_DEPTH_MAX];
};

/* What protobuf-c fills for one field. */
struct unpacked_field {
    union {
        int32_t i32;
        uint32_t u32;
        int64_t i64;
        uint64_t u64;
        float single;
        double real;
        ProtobufCBinaryData bytes;
        void *elements;
    };
    union {
        size_t count;
        uint32_t has;
    };
};

/* They are in the order of the type's fields. */
struct unpacked {
    ProtobufCMessage base;
    struct unpacked_field fields[];
};

/* All zeros is an empty schema. */
struct schema {
    struct schema_type *types;
    size_t count;
    size_t capacity;
    struct arena arena;
};

/* The pointer lasts until the next call. What the type refers to belongs in `schema->arena`. */
struct schema_type *schema_add(struct schema *schema, struct slice name);
/* Resolves type names and builds the descriptors. Nothing may be added afterwards. */
MUST_USE bool schema_link(struct schema *schema, struct error *error);
const struct schema_type *schema_find(const struct schema *schema, struct slice name);
void schema_fini(struct schema *schema);

/* Each of these fills and links an empty schema. */
const struct schema_type *schema_of_tick(struct schema *schema);
const struct schema_type *schema_of_descriptor_set(struct schema *schema);
MUST_USE bool schema_load(struct schema *schema, struct slice descriptor_set, struct error *error);

static inline bool field_is_map(const struct schema_field *field)
{
    return field->repeated && field->inner && field->inner->is_map_entry;
}
