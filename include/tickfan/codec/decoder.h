/* Message bytes to records. A decoder belongs to one thread and keeps no part of a
 * message for the next, so nothing of one can show in the records of another. */
#pragma once

#include "tickfan/codec/mapping.h"
#include "tickfan/store/value.h"

enum {
    MESSAGE_BYTES_MAX = 16 * 1024 * 1024,
    MESSAGE_DEPTH_MAX = 32,
    MESSAGE_MEMORY_MAX = 256 * 1024 * 1024, /* to hold one message, and again its records */
};

enum skip_reason {
#define SKIP(id, label, text) SKIP_##id,
#include "tickfan/codec/skips.def"
#undef SKIP
    SKIP_REASON_COUNT
};

struct skip {
    enum skip_reason reason;
    size_t record;        /* its place in the message, from 1; 0 for the whole message */
    struct slice subject; /* the field, the mapping line or the parser's words; may be empty */
    const char *advice;   /* the likely cause or cure; may be NULL */
    struct slice key;     /* of the book that it withdraws; otherwise empty */
};

/* A tombstone is no message: it has no payload to decode. */
struct codec_message {
    struct slice payload;
    struct slice key;     /* the broker's; empty if there is none */
    struct slice channel; /* or topic */
    struct slice owner;   /* of a loaded answer: stands in where the message names no owner */
    struct slice headers; /* as pairs.h writes them; needed only if mapping_reads_headers */
    int64_t time_ms;      /* the broker's timestamp; 0 if there is none */
};

/* For keeping a message: copies its bytes to `room`, which has that size, and points it there. */
size_t codec_message_size(const struct codec_message *message);
void codec_message_move(struct codec_message *message, char *room);

struct record_field {
    struct slice name;
    bool removes_members; /* a null that may stand for an object: the fields `name.*` go too */
    bool is_derived;      /* made from all messages so far, so it counts even if a seed caused it */
    uint8_t rule;         /* which of the mapping's field lines gave it, if it has any */
    struct value value;
};

struct decoded_record {
    struct slice key;      /* empty only on a log */
    struct slice owner;    /* empty if the mapping has none */
    struct slice scope;    /* the owner, unless the mapping has `scope` */
    struct slice event_id; /* empty if absent */
    bool remove;           /* `remove_when` holds; there are no fields then */
    bool is_snapshot;      /* `snapshot_when` holds */
    bool has_order;
    long double order; /* wide enough for a 64-bit counter or a time in nanoseconds */
    const struct record_field *fields;
    size_t field_count;
    int64_t event_time_ms;          /* Unix time; 0 if the mapping has no `event_time` */
    size_t scope_index;             /* if the message has scopes: which is its own */
    const struct book_update *book; /* NULL unless it says something of an order book */
};

/* A scope is part of one owner's records, except with `scope = $key`, where the owner is empty. */
struct record_scope {
    struct slice owner;
    struct slice scope;
    bool is_partial; /* none of its records meets `snapshot_when`, so it is not given in full */
    bool has_order;  /* `order_by` is a path into the message, and so orders whole lists */
    long double order;
};

struct decoded {
    const struct decoded_record *records;
    size_t record_count;
    /* With `update = snapshot` or `scope`: each scope that this message gives, once, also if it has
     * no records. A skipped message has none. */
    const struct record_scope *scopes;
    size_t scope_count;
    const struct skip *skips;
    size_t skip_count;
    /* Not NULL if the message needs a schema that has not been asked for: a path to GET from the
     * source's registry. Hand in the answer, and run the message again. */
    const char *registry_request;
};

/* `mapping` must outlast the decoder. */
MUST_USE struct decoder *decoder_create(const struct mapping *mapping);
void decoder_destroy(struct decoder *decoder);
/* The result lasts until the next call, and may point into `message`'s bytes. */
const struct decoded *decoder_run(struct decoder *decoder, const struct codec_message *message);
/* Ends the last result early, and frees what a large message needed. */
void decoder_release(struct decoder *decoder);

/* For the last result's `registry_request`. False if this is no registry's answer to it. */
MUST_USE bool decoder_take_registry_answer(struct decoder *decoder, long status, struct slice body);
/* An id that could not be used is not asked for again until this is called. */
void decoder_forget_refused_schemas(struct decoder *decoder);

/* A line for each path that has found nothing in many messages, with the names that those do have,
 * and for each other sign that the mapping misreads the feed.
 * The version is 0 at first, and changes when the lines do. */
void decoder_add_warnings(const struct decoder *decoder, struct buf *out);
uint64_t decoder_warnings_version(const struct decoder *decoder);

const char *skip_label(enum skip_reason reason);
/* False for what the mapping passes over on purpose, which is neither logged nor an error. */
bool skip_is_error(enum skip_reason reason);
/* Such as "record 3: no key (key = symbol)". */
void skip_describe(const struct skip *skip, struct buf *out);
/* The fields as a JSON object on one line. */
void record_add_json(struct buf *out, const struct decoded_record *record);
