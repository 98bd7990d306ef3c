/* The price levels and counters of a record, for a source that keeps order books. */
#include "decoder_state.h"

#include "mapping/condition.h"
#include "mapping/convert.h"
#include "tickfan/base/number.h"

static void note_unusable(struct decoder *decoder, struct book_update *update,
                          enum skip_reason reason, struct rule_place place)
{
    if (!update->is_unusable)
        decoder_skip(decoder, reason, place.text);
    update->is_unusable = true;
}

static bool read_number(const struct node *node, const struct conversion *conversion,
                        double *number)
{
    struct value value;
    if (!node || node->kind == NODE_UNREADABLE ||
        (node_is_scalar(node) && node->value.type == VALUE_BOOL) ||
        !node_to_number(node, conversion, &value))
        return false;
    *number = value_number(&value);
    return true;
}

/* Returns false if the line's condition passes it over. */
static bool read_level(struct decoder *decoder, const struct level_rule *rule, struct node *node,
                       struct book_update *update)
{
    struct lookup *lookup = &decoder->lookup;
    lookup->record = lookup->itself = node;
    if (rule->where && !node_is_scalar(node) && !condition_holds(lookup, rule->where)) {
        /* A condition that no level ever meets would leave its side as it was, with no sign. */
        unmatched_note_miss(&lookup->unmatched, rule->price.path, NULL);
        return false;
    }
    struct book_level level = {.side = rule->side};
    bool is_usable =
        read_number(lookup_path(lookup, rule->price.path), &rule->price.conversion, &level.price);
    if (is_usable && level.price == 0)
        return true;
    const struct node *size = lookup_path(lookup, rule->size.path);
    if (size && !node_is_null(size))
        is_usable &= read_number(size, &rule->size.conversion, &level.size) && level.size >= 0;
    if (!is_usable) {
        note_unusable(decoder, update, SKIP_BAD_LEVEL, rule->list.place);
        return true;
    }
    decoder->levels =
        mem_grow(decoder->levels, update->level_count, &decoder->level_capacity, sizeof level);
    decoder->levels[update->level_count++] = level;
    return true;
}

/* An array of plain values is one level too, as [price, size] is. */
static bool is_one_level(const struct node *node)
{
    return node->kind == NODE_OBJECT ||
           (node->kind == NODE_ARRAY && node->count && node_is_scalar(&node->children[0]));
}

/* Returns whether the node says anything about the book. */
static bool read_list(struct decoder *decoder, const struct level_rule *rule, struct node *node,
                      struct book_update *update)
{
    struct lookup *lookup = &decoder->lookup;
    struct node *record = lookup->record;
    struct node *itself = lookup->itself;
    bool found = true;
    if (node->kind == NODE_UNREADABLE)
        note_unusable(decoder, update, SKIP_BAD_LEVEL, rule->list.place);
    else if (is_one_level(node))
        found = read_level(decoder, rule, node, update);
    else
        for (size_t i = 0; i < node->count; i++)
            read_level(decoder, rule, &node->children[i], update);
    lookup->record = record;
    lookup->itself = itself;
    return found;
}

static bool read_counter(struct decoder *decoder, const struct field_rule *rule, uint64_t *counter)
{
    const struct node *node = lookup_path(&decoder->lookup, rule->path);
    *counter = 0;
    if (!node || node->kind != NODE_SCALAR)
        return false;
    uint64_t number = node->value.natural;
    bool is_counter =
        node->value.type == VALUE_UINT ||
        (node->value.type == VALUE_INT && node->value.integer >= 0) ||
        number_parse_uint(slice_trim(node_text(node, &decoder->scalar_text)), &number);
    *counter = is_counter ? number : 0;
    return is_counter;
}

/* A snapshot is taken whatever its counter. */
static void read_counters(struct decoder *decoder, struct book_update *update)
{
    const struct book_rules *rules = &decoder->mapping->book;
    if (!rules->sequence.path)
        return;
    update->has_sequence = read_counter(decoder, &rules->sequence, &update->sequence);
    if (!update->has_sequence && !update->is_snapshot)
        note_unusable(decoder, update, SKIP_BAD_SEQUENCE, rules->sequence.place);
    if (!rules->follows.path || update->is_snapshot)
        return;
    if (!read_counter(decoder, &rules->follows, &update->follows))
        note_unusable(decoder, update, SKIP_BAD_SEQUENCE, rules->follows.place);
    update->follows -= rules->follows_is_first && update->follows > 0;
}

const struct book_update *levels_read(struct decoder *decoder, bool meets_snapshot_when)
{
    const struct book_rules *rules = &decoder->mapping->book;
    struct book_update update = {.part = decoder->part,
                                 .is_snapshot = meets_snapshot_when || !rules->options.has_updates};
    const struct level_rule *found_plain_value = NULL;
    bool found = false;
    for (const struct level_rule *rule = rules->lists; rule; rule = rule->next) {
        struct node *node = lookup_path(&decoder->lookup, rule->list.path);
        if (!node || node->unchanged || node_is_null(node))
            continue;
        if (node_is_scalar(node))
            found_plain_value = rule;
        else
            found |= read_list(decoder, rule, node, &update) || meets_snapshot_when;
    }
    if (!found)
        return NULL;
    /* Alone, it is another kind of message that uses the name. Beside levels, it is a side lost. */
    if (found_plain_value)
        note_unusable(decoder, &update, SKIP_BAD_LEVEL, found_plain_value->list.place);
    read_counters(decoder, &update);
    size_t size = update.level_count * sizeof *update.levels;
    if (size)
        update.levels = memcpy(arena_alloc(&decoder->arena, size), decoder->levels, size);
    return memcpy(arena_alloc(&decoder->arena, sizeof update), &update, sizeof update);
}
