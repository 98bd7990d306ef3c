/* The value of one field, as a decoder hands it over. */
#pragma once

#include <math.h>

#include "tickfan/base/buf.h"

enum {
    KEY_BYTES_MAX = 256, /* of a key, an owner or an event id */
    FIELD_NAME_BYTES_MAX = 128,
    VALUE_BYTES_MAX = 64 * 1024, /* of a string or an array */
    RECORD_FIELDS_MAX = 256,
    STREAM_FIELDS_MAX = 1024, /* names that all records share; each owner may add as many */
    FIELD_IDS_MAX = 2 * STREAM_FIELDS_MAX,
};

enum value_type {
    VALUE_GONE, /* removes the field; so does a number that is not finite */
    VALUE_BOOL,
    VALUE_INT,
    VALUE_UINT,
    VALUE_FLOAT,
    VALUE_DOUBLE,
    VALUE_STRING, /* raw bytes */
    VALUE_JSON,   /* finished JSON text on one line: an array */
};

struct value {
    enum value_type type;
    union {
        bool boolean;
        int64_t integer;
        uint64_t natural;
        float single;
        double real;
        struct slice text; /* borrowed */
    };
};

static inline bool value_is_gone(const struct value *value)
{
    return value->type == VALUE_GONE || (value->type == VALUE_FLOAT && !isfinite(value->single)) ||
           (value->type == VALUE_DOUBLE && !isfinite(value->real));
}

/* `null` for a value that is gone, and a string for an integer past 2^53. */
void value_add_json(struct buf *out, const struct value *value);
/* For what is not a double. */
double value_convert_number(const struct value *value);

/* Of a number or a decimal string; NAN for anything else. */
static inline double value_number(const struct value *value)
{
    return value->type == VALUE_DOUBLE ? value->real : value_convert_number(value);
}
