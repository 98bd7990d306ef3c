/* The lines of a [source] section that say how messages become records, compiled once.
 * A mapping never changes, so threads may share it. decoder.h runs it. */
#pragma once

#include "tickfan/base/error.h"
#include "tickfan/base/slice.h"
#include "tickfan/codec/book_update.h"
#include "tickfan/store/stream_options.h"

/* `key` is in lower case, but for the NAME of field.NAME. The value of `schema` is a path that
 * can be opened as it stands. */
struct mapping_line {
    const char *key;
    const char *value;
    int line;
};

enum update_mode {
    UPDATE_MERGE,
    UPDATE_REPLACE,
    UPDATE_SNAPSHOT,
};

/* Takes the keys of docs/mapping.md, those of order books and those of the format. No
 * lines at all give the built-in Tick. `kind` is the fed stream's: the events of a log need no key.
 * Keeps nothing of `lines`. On failure returns NULL, with the line at fault in `error`. */
MUST_USE struct mapping *mapping_compile(const struct mapping_line *lines, size_t count,
                                         enum stream_kind kind, struct error *error);
/* The same, with the descriptor set handed in and the `schema` line's file left unread. */
MUST_USE struct mapping *mapping_compile_with_schema(const struct mapping_line *lines, size_t count,
                                                     enum stream_kind kind, struct slice schema,
                                                     struct error *error);
/* Harmless on NULL. */
void mapping_destroy(struct mapping *mapping);

enum update_mode mapping_update_mode(const struct mapping *mapping);
/* NULL unless the source keeps order books. */
const struct book_options *mapping_book(const struct mapping *mapping);
bool mapping_has_owner(const struct mapping *mapping);
/* Whether it has `field.`, `bids` or `asks` lines, and so takes nothing else of a message. */
bool mapping_names_fields(const struct mapping *mapping);
bool mapping_reads_headers(const struct mapping *mapping);
/* `format = fields`: a payload is the fields of a Redis Stream entry, as pairs.h writes them. */
bool mapping_reads_entry_fields(const struct mapping *mapping);
bool mapping_is_json(const struct mapping *mapping);
/* False if it is certain that no record will have this field. */
bool mapping_may_yield(const struct mapping *mapping, const char *field);
/* Whether the line is a condition that was read as one test, though it looks like more. */
bool mapping_line_is_ambiguous(const struct mapping *mapping, int line);
/* For a source of the `revoked` stream. Each record gains a field, so that its key counts though
 * the message has nothing else, and loses an earlier `before` unless it has its own. */
void mapping_make_revocations(struct mapping *mapping);
