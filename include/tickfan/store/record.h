/* One key's fields, each with its JSON text and the tick at which it last changed. */
#pragma once

#include "tickfan/base/list.h"
#include "tickfan/store/batch.h"

/* In place of a tick: the reader holds nothing, so it need not hear of what is gone. */
#define SINCE_NEVER UINT64_MAX

struct field_set {
    uint64_t bits[FIELD_IDS_MAX / 64];
};

static inline bool field_set_has(const struct field_set *set, size_t id)
{
    return set->bits[id / 64] >> id % 64 & 1;
}

static inline void field_set_add(struct field_set *set, size_t id)
{
    set->bits[id / 64] |= UINT64_C(1) << id % 64;
}

enum {
    FIELD_LABEL_ROOM = 32, /* this many bytes of any label or code can be read */
};

struct field {
    struct slice name;
    struct slice label; /* "name": */
    struct slice code;  /* "a": */
};

/* Which fields a reader gets, and under which labels. */
struct shape {
    uint64_t id; /* equal shapes have equal ids */
    bool compact;
    const struct field_set *only; /* NULL: all */
};

/* What few records need. */
struct record_extras {
    struct record *same_name;        /* the next whose key folds alike */
    struct record_version *versions; /* the newest first, as in version.h */
    struct list in_tombstones;       /* in its table, while a tombstone */
    struct record *record;
    struct owner_table *owner_table;
};

/* A record with no live field is a tombstone. Its name is its folded key. */
struct record {
    uint64_t stamp; /* of its last change */
    struct last_delta *last_delta;
    int64_t arrived_us;
    uint64_t mark; /* scratch, for telling whether a walk has met it */
    uint32_t id;   /* its index in its owner table */
    uint16_t live_count;
    uint16_t slot_count;
    struct record_extras *extras; /* NULL until it needs any */
    struct placement *placement;  /* NULL if it never had a position */
    struct slot *slots;
    struct key_watch *watch; /* of its name; NULL until a view has asked for that */
    uint64_t born;           /* tick at which it last got its first live field */
    struct list changed;     /* in its owner table, oldest change first */
    struct record *sides[2]; /* of the first with a name: before and after it in the key index */
    uint32_t hash;           /* of its key */
    uint16_t slot_capacity;
    uint16_t label_len;
    uint16_t key_len;
    uint16_t name_len;
    bool is_escaped : 1;
    bool stores_name : 1;  /* folding the key's ASCII does not give it */
    bool has_outgrown : 1; /* the slots that it was made with */
    /* The label, "key":, then the key if it is escaped there, and then the name if it is stored.
     * The first slots follow. */
    char text[];
};

static inline struct record *record_same_name(const struct record *record)
{
    return record->extras ? record->extras->same_name : NULL;
}

static inline struct slice record_key(const struct record *record)
{
    return (struct slice){record->text + (record->is_escaped ? record->label_len : 1),
                          record->key_len};
}

/* Its name, as fold_compare takes it: ASCII has yet to be folded. */
static inline struct slice record_name(const struct record *record)
{
    size_t offset = record->label_len + (record->is_escaped ? record->key_len : 0U);
    return record->stores_name ? (struct slice){record->text + offset, record->name_len}
                               : record_key(record);
}

bool record_name_starts_with(const struct record *record, struct slice folded);

/* In quotes, and escaped. */
static inline struct slice record_key_json(const struct record *record)
{
    return (struct slice){record->text, record->label_len - 1U};
}

/* It has room for this many fields, and gets more if need be. */
struct record *record_create(struct slice key, struct slice name, size_t field_count,
                             struct buf *scratch);
void record_destroy(struct record *record);
/* Stamps the fields that `update` really changes, and the record if there are any. Values for the
 * `hidden` fields, which may be NULL, are kept only for formulas to read. */
void record_apply(struct record *record, const struct pending_record *update,
                  const struct field_set *hidden, uint64_t tick, struct buf *scratch);
/* Of a number or a decimal string; NAN for anything else, and if the field is gone. */
double record_number(const struct record *record, unsigned field);

struct record_reading {
    const struct owner_table *owner_table; /* which names the fields */
    const struct shape *shape;
    uint64_t since;
    struct field_set *used; /* if not NULL, gains the fields that are written */
    bool keeps_delta;       /* worth it where many readers ask for the same delta */
};

/* Adds `"key":{...}` with the fields changed since the tick or, if `whole`, with all the live
 * ones too; `"key":null` if the reader's last field went; nothing if there is nothing to tell. */
void record_add_patch(struct buf *out, struct record *record, const struct record_reading *reading,
                      bool whole);
void record_add_null(struct buf *out, const struct record *record);
