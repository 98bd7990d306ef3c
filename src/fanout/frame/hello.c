/* The event that tells a client how its view was understood. */
#include <inttypes.h>
#include <stdlib.h>

#include "subscription.h"
#include "tickfan/base/text.h"
#include "tickfan/store/record_query.h"

/* The members of a JSON array or object, each named once however often it was asked for. */
struct listing {
    struct buf text;
    struct map listed;
};

struct spellings {
    struct listing unknown;
    struct listing matched;
};

static bool same_text(const void *item, const void *key)
{
    return slice_order(item, key) == 0;
}

/* Returns false, and adds nothing, if it is there already. */
static bool list_once(struct listing *listing, const struct slice *asked)
{
    uint64_t hash = hash_bytes(*asked, 0);
    if (map_find(&listing->listed, hash, same_text, asked))
        return false;
    if (listing->text.len)
        buf_add_char(&listing->text, ',');
    map_insert(&listing->listed, hash, (void *)asked);
    text_add_json(&listing->text, *asked);
    return true;
}

/* A key that is not granted or allowed is reported just like one that does not exist. */
static const struct record *next_visible(const struct selection *selection,
                                         const struct record *record)
{
    while (record && !selection_shows(selection, record))
        record = record_same_name(record);
    return record;
}

/* Sorted, because their order in the table tells which were there while hidden. */
static void add_visible_keys(struct buf *out, const struct selection *selection,
                             const struct record *first)
{
    size_t count = 0;
    for (const struct record *record = first; record; record = record_same_name(record))
        count++;
    struct slice *keys = mem_alloc(count * sizeof *keys);
    count = 0;
    for (const struct record *record = first; record;
         record = next_visible(selection, record_same_name(record)))
        keys[count++] = record_key(record);
    qsort(keys, count, sizeof *keys, slice_order);
    for (size_t i = 0; i < count; i++) {
        buf_add_text(out, i ? "," : ":[");
        text_add_json(out, keys[i]);
    }
    buf_add_char(out, ']');
    free(keys);
}

static void add_spelling(struct spellings *spellings, const struct selection *selection,
                         const struct slice *asked, const struct key_watch *name)
{
    const struct record *first = next_visible(selection, name->records);
    if (!first) {
        list_once(&spellings->unknown, asked);
        return;
    }
    bool exact =
        slice_equal(record_key(first), *asked) && !next_visible(selection, record_same_name(first));
    if (!exact && list_once(&spellings->matched, asked))
        add_visible_keys(&spellings->matched.text, selection, first);
}

static void add_listing(struct buf *out, const char *opening, struct listing *listing, char closing)
{
    buf_add_text(out, opening);
    buf_add(out, buf_slice(&listing->text));
    buf_add_char(out, closing);
    buf_fini(&listing->text);
    map_fini(&listing->listed);
}

static void add_spellings(struct spellings *spellings, const struct selection *selection,
                          const struct view_part *part)
{
    for (size_t i = 0; selection->owner_table && i < part->asked.count; i++)
        add_spelling(
            spellings, selection, &part->asked.items[i],
            key_watch_find(selection->owner_table, KEY_WATCH_NAME, part->keys.names.items[i]));
}

static void list_unknown_fields(struct listing *unknown, const struct owner_table *owner_table,
                                struct slices names)
{
    for (size_t i = 0; i < names.count; i++)
        if (record_field_id(owner_table, names.items[i]) == FIELD_UNKNOWN)
            list_once(unknown, &names.items[i]);
}

/* The names of a private stream's fields may come from other owners' records, and those of any
 * other from records that a grant or `allow` hides. */
static void add_unknown_fields(struct buf *out, const struct subscription *subscriptions,
                               const struct view *view, size_t first, size_t end)
{
    struct listing unknown = {0};
    bool any_named = false;
    for (size_t i = first; i < end; i++) {
        const struct selection *selection = subscriptions[i].selection;
        const struct view_part *part = &view->parts[i];
        if (stream_is_private(selection->stream) || selection_is_restricted(selection) ||
            !(part->query.hash || part->has_fields))
            continue;
        any_named = true;
        list_unknown_fields(&unknown, selection->owner_table, part->query.field_names);
        list_unknown_fields(&unknown, selection->owner_table, part->fields);
    }
    if (any_named)
        add_listing(out, ",\"unknown_fields\":[", &unknown, ']');
}

static void add_outcome(struct buf *out, const struct subscription *subscriptions,
                        const struct view *view, size_t first, size_t end)
{
    struct spellings spellings = {0};
    for (size_t i = first; i < end; i++)
        add_spellings(&spellings, subscriptions[i].selection, &view->parts[i]);
    add_listing(out, ",\"unknown\":[", &spellings.unknown, ']');
    add_listing(out, ",\"matched\":{", &spellings.matched, '}');
    add_unknown_fields(out, subscriptions, view, first, end);
}

void hello_add(struct buf *out, const struct view *view, const struct subscription *subscriptions,
               uint32_t resumed, int64_t heartbeat_ms)
{
    buf_printf(out, "{\"protocol\":1,\"resumed\":%s,\"heartbeat_ms\":%" PRId64,
               resumed == (UINT32_C(1) << view->part_count) - 1 ? "true" : "false", heartbeat_ms);
    add_outcome(out, subscriptions, view, 0, view->part_count);
    for (size_t i = 0; view->several && i < view->part_count; i++) {
        buf_printf(out, "%s\"%s\":{\"resumed\":%s", i ? "," : ",\"streams\":{", view->parts[i].name,
                   resumed >> i & 1 ? "true" : "false");
        add_outcome(out, subscriptions, view, i, i + 1);
        buf_add_char(out, '}');
    }
    buf_add_text(out, view->several ? "}}" : "}");
}
