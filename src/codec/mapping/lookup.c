#include "lookup.h"

#include <stdlib.h>

#include "convert.h"
#include "null_values.h"
#include "tickfan/codec/pairs.h"

/* `node` is NULL for an element that lacks the rest of the path. */
typedef void node_callback(struct lookup *lookup, struct node *node);

/* What lies below a null is null too, and likewise below what is unreadable. */
static bool hides_its_parts(const struct node *node)
{
    return node_is_null(node) || node->kind == NODE_UNREADABLE;
}

static inline struct node *take_step(const struct lookup *lookup, struct node *node,
                                     const struct step *step)
{
    if (node->kind == NODE_ARRAY)
        return step->index < node->count ? &node->children[step->index] : NULL;
    struct node *member = node_member(node, step->name);
    if (member)
        return member;
    if (lookup->compares && node->kind == NODE_OBJECT && node->defaults)
        return node_member(node->defaults, step->name);
    return hides_its_parts(node) ? node : NULL;
}

/* Follows the path from step `*at` to its end, or to its next `*`. */
static inline struct node *follow(const struct lookup *lookup, struct node *node,
                                  const struct path *path, size_t *at)
{
    for (; *at < path->step_count && !path->steps[*at].every; ++*at)
        node = node ? take_step(lookup, node, &path->steps[*at]) : NULL;
    return node;
}

static void visit_all(struct lookup *lookup, struct node *node, const struct path *path, size_t at,
                      node_callback *visit)
{
    node = follow(lookup, node, path, &at);
    if (at == path->step_count) {
        visit(lookup, node);
    } else if (node && !node_is_scalar(node)) {
        for (size_t i = 0; i < node->count; i++)
            visit_all(lookup, &node->children[i], path, at + 1, visit);
    }
}

static void keep(struct lookup *lookup, struct node *node)
{
    if (!node)
        return;
    lookup->found =
        mem_grow(lookup->found, lookup->found_count, &lookup->found_capacity, sizeof *node);
    lookup->found[lookup->found_count++] = *node;
}

/* An implied null holds the place of what is missing, so that `l.*.a` and `l.*.b` line up. */
static void keep_in_place(struct lookup *lookup, struct node *node)
{
    keep(lookup, node || lookup->compares ? node : &(struct node){.implied = true});
}

static void keep_records(struct lookup *lookup, struct node *node)
{
    if (!node || (node->kind != NODE_ARRAY && node->kind != NODE_MAP)) {
        keep(lookup, node);
        return;
    }
    for (size_t i = 0; i < node->count; i++)
        keep(lookup, &node->children[i]);
}

static struct node *walk(struct lookup *lookup, struct node *start, const struct path *path,
                         node_callback *collect)
{
    size_t at = 0;
    struct node *node = follow(lookup, start, path, &at);
    if (!node || at == path->step_count || hides_its_parts(node))
        return node;
    if (node_is_scalar(node))
        return NULL;
    lookup->found_count = 0;
    visit_all(lookup, node, path, at, collect);
    struct node *list = arena_alloc(lookup->arena, (1 + lookup->found_count) * sizeof *list);
    *list = (struct node){.kind = NODE_ARRAY,
                          .implied = node->implied,
                          .unchanged = node->unchanged,
                          .children = list + 1,
                          .count = lookup->found_count};
    if (list->count)
        memcpy(list->children, lookup->found, list->count * sizeof *list);
    return list;
}

static struct node *find_header(struct lookup *lookup, struct slice name)
{
    struct slice text;
    if (!pairs_find(lookup->headers, name, &text))
        return NULL;
    struct node *node = arena_alloc(lookup->arena, sizeof *node);
    *node = (struct node){.value = {VALUE_STRING, .text = text}};
    null_values_apply(lookup->mapping, node, &lookup->number_text);
    return node;
}

static struct node *find_once(struct lookup *lookup, const struct path *path)
{
    struct memo *memo = &lookup->memos[path->memo];
    if (memo->known)
        return memo->node;
    struct node *start = path->origin == FROM_TOP ? lookup->top : lookup->key_members;
    *memo =
        (struct memo){true, path->origin == FROM_HEADER ? find_header(lookup, path->steps[0].name)
                                                        : walk(lookup, start, path, keep_in_place)};
    return memo->node;
}

static struct node *unless_implied(struct node *node)
{
    return node->implied ? NULL : node;
}

/* Nothing writes to it: `sparse` marks only what is in the message. */
static struct node empty_list = {.kind = NODE_ARRAY};

static inline struct node *find(struct lookup *lookup, const struct path *path)
{
    if (path->origin == FROM_RECORD)
        return path->step_count ? walk(lookup, lookup->record, path, keep_in_place)
                                : lookup->itself;
    switch (path->origin) {
    case FROM_KEY:
        return unless_implied(&lookup->key);
    case FROM_CHANNEL:
        return unless_implied(&lookup->channel);
    case FROM_ENTRY:
        return unless_implied(&lookup->entry);
    case FROM_TIME:
        return unless_implied(&lookup->time);
    case FROM_EMPTY_LIST:
        return &empty_list;
    default:
        return find_once(lookup, path);
    }
}

static struct node *find_records(struct lookup *lookup, const struct path *path)
{
    /* A bare "pong" has no list, not even an empty one. */
    if (path->origin == FROM_EMPTY_LIST)
        return node_is_scalar(lookup->top) ? NULL : &empty_list;
    /* After a final `*` the elements are the records, even if they are arrays. */
    bool joins = path->collects && !path->steps[path->step_count - 1].every;
    return walk(lookup, lookup->top, path, joins ? keep_records : keep);
}

static bool is_present_or_unreadable(const struct node *node)
{
    return node_is_present(node) || (node && node->kind == NODE_UNREADABLE);
}

/* True of an empty list too. */
static bool holds_only_places(const struct node *list)
{
    for (size_t i = 0; i < list->count; i++) {
        if (!list->children[i].implied || !node_is_null(&list->children[i]))
            return false;
    }
    return true;
}

/* `l.*.a | l.*.b` goes on to `b` if the list has elements, and none of them has `a`. */
static bool has_value(const struct node *node)
{
    return is_present_or_unreadable(node) &&
           !(node->kind == NODE_ARRAY && node->count && holds_only_places(node));
}

static bool has_text(const struct node *node)
{
    return is_present_or_unreadable(node) && !(node_is_text(node) && node->value.text.len == 0);
}

/* Where no alternative will do, the first that finds anything stands: a null or an implied zero. */
static inline struct node *first_of(struct lookup *lookup, const struct path *path,
                                    struct node *(*try)(struct lookup *, const struct path *),
                                    bool (*will_do)(const struct node *))
{
    if (!path->otherwise)
        return try(lookup, path);
    struct node *fallback = NULL;
    for (; path; path = path->otherwise) {
        struct node *node = try(lookup, path);
        if (will_do(node))
            return node;
        fallback = fallback ? fallback : node;
    }
    return fallback;
}

static bool is_found(const struct path *path, const struct node *node)
{
    if (!node || node == &empty_list)
        return false;
    return !path->collects || node->kind != NODE_ARRAY || !holds_only_places(node);
}

static const struct node *start_of(const struct lookup *lookup, const struct path *path)
{
    if (path->origin == FROM_RECORD)
        return lookup->record ? lookup->record : lookup->top;
    if (path->origin == FROM_TOP)
        return lookup->top;
    return path->origin == FROM_KEY_MEMBER ? lookup->key_members : NULL;
}

static inline struct node *tally(struct lookup *lookup, const struct path *path, struct node *found)
{
    if (is_found(path, found))
        unmatched_note_find(&lookup->unmatched, path);
    else
        unmatched_note_miss(&lookup->unmatched, path, start_of(lookup, path));
    return found;
}

/* Most paths are one name in the record, and find it. */
static struct node *find_plain_member(const struct lookup *lookup, const struct path *path)
{
    bool is_plain = path->origin == FROM_RECORD && path->step_count == 1 && !path->collects;
    struct node *node =
        is_plain && lookup->record ? node_member(lookup->record, path->steps[0].name) : NULL;
    return node && (!path->otherwise || has_value(node)) ? node : NULL;
}

struct node *lookup_path(struct lookup *lookup, const struct path *path)
{
    struct node *member = find_plain_member(lookup, path);
    if (member) {
        unmatched_note_find(&lookup->unmatched, path);
        return member;
    }
    return tally(lookup, path, first_of(lookup, path, find, has_value));
}

struct node *lookup_compared(struct lookup *lookup, const struct path *path)
{
    lookup->compares = true;
    struct node *node = lookup_path(lookup, path);
    lookup->compares = false;
    return node;
}

struct node *lookup_records(struct lookup *lookup, const struct path *path)
{
    return tally(lookup, path, first_of(lookup, path, find_records, is_present_or_unreadable));
}

/* A wrapper such as DoubleValue, money or a time. Were its zeros unchanged, 5.5 and then 6 would
 * give 6.5. */
static bool is_one_value(const struct node *node)
{
    if (node->kind != NODE_OBJECT)
        return false;
    if (node->count == 1)
        return slice_is(node->children[0].name, "value");
    return (node_member(node, SLICE("nanos")) || node_member(node, SLICE("nano"))) &&
           (node_member(node, SLICE("units")) || node_member(node, SLICE("seconds")));
}

static void mark_unchanged(struct lookup *lookup, struct node *node)
{
    if (!node || node->kind == NODE_UNREADABLE)
        return;
    node->unchanged = node->implied;
    /* An array is replaced whole, so the zeros inside it are values. */
    bool has_members = (node->kind == NODE_OBJECT && !is_one_value(node)) || node->kind == NODE_MAP;
    for (size_t i = 0; has_members && i < node->count; i++)
        mark_unchanged(lookup, &node->children[i]);
}

void lookup_mark_sparse(struct lookup *lookup, const struct path *path)
{
    for (; path; path = path->otherwise) {
        if (path->origin == FROM_RECORD)
            visit_all(lookup, lookup->record, path, 0, mark_unchanged);
        else if (path->origin == FROM_TOP && !lookup->record)
            visit_all(lookup, lookup->top, path, 0, mark_unchanged);
    }
}

static struct slice text_of(struct lookup *lookup, const struct node *node)
{
    if (node_is_text(node))
        return node->value.text;
    if (!node_is_scalar(node) || value_is_gone(&node->value))
        return SLICE("");
    return arena_copy(lookup->arena, node_text(node, &lookup->number_text));
}

static struct slice converted_text(struct lookup *lookup, const struct node *node,
                                   const struct conversion *conversion)
{
    struct node converted = {0};
    if (!convert(node, conversion, &lookup->number_text, &converted.value))
        return SLICE("");
    return node_is_text(&converted) ? arena_copy(lookup->arena, converted.value.text)
                                    : text_of(lookup, &converted);
}

static struct slice text_after(struct slice text, struct slice marker)
{
    const char *at = text.len ? memmem(text.ptr, text.len, marker.ptr, marker.len) : NULL;
    return at ? slice_skip(text, (size_t)(at - text.ptr) + marker.len) : SLICE("");
}

static struct slice part_value(struct lookup *lookup, const struct text_part *part,
                               const struct node **source)
{
    const struct node *node =
        tally(lookup, part->path, first_of(lookup, part->path, find, has_text));
    if (!node)
        return SLICE("");
    struct node rest;
    if (part->after.len) {
        struct slice text = text_after(text_of(lookup, node), part->after);
        rest = (struct node){.value = {VALUE_STRING, .text = text}};
        node = &rest;
    } else {
        *source = node;
    }
    return conversion_is_none(&part->conversion) ? text_of(lookup, node)
                                                 : converted_text(lookup, node, &part->conversion);
}

static struct slice compose(struct lookup *lookup, const struct text_part *part)
{
    lookup->composed.len = 0;
    for (; part; part = part->next) {
        buf_add(&lookup->composed, part->text);
        if (!part->path)
            break;
        const struct node *source;
        struct slice text = part_value(lookup, part, &source);
        if (text.len == 0)
            return text;
        /* Enough for the caller to see that it is too long. */
        text.len = MIN(text.len, KEY_BYTES_MAX + 1);
        buf_add(&lookup->composed, text);
    }
    return arena_copy(lookup->arena, buf_slice(&lookup->composed));
}

struct slice lookup_text(struct lookup *lookup, const struct text_rule *rule,
                         const struct node **source)
{
    *source = NULL;
    return rule->is_quoted ? compose(lookup, &rule->part) : part_value(lookup, &rule->part, source);
}

void lookup_fini(struct lookup *lookup)
{
    free(lookup->memos);
    unmatched_fini(&lookup->unmatched);
    free(lookup->found);
    buf_fini(&lookup->number_text);
    buf_fini(&lookup->composed);
    expr_scratch_fini(&lookup->scratch);
}
