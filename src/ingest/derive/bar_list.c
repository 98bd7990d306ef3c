#include "bar_list.h"

static struct bar *create_bar(const struct totals_rules *rules)
{
    return mem_zalloc(1, sizeof(struct bar) + rules->field_count * sizeof(struct total));
}

static void pack_bar(struct packing *packing, struct bar *bar, const struct totals_rules *rules,
                     int64_t start_ms)
{
    bar->is_partial = packing_number(packing, bar->is_partial, false);
    bar->was_given = true;
    totals_pack(packing, bar->totals, rules, start_ms);
}

size_t bar_list_count_until(const struct bar_list *list, int64_t time_ms)
{
    size_t high = list->count;
    size_t low = list->last.start_ms <= time_ms ? high : 0;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (list->bars[middle].start_ms <= time_ms)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct bar *bar_list_open(struct bar_list *list, const struct totals_rules *rules, size_t index)
{
    struct listed_bar *listed = &list->bars[index];
    uint8_t *packed = (uint8_t *)listed->bar;
    if (!packed[0])
        return listed->bar;
    struct packing packing = packing_open(packed + 1);
    listed->bar = create_bar(rules);
    pack_bar(&packing, listed->bar, rules, listed->start_ms);
    free(packed);
    return listed->bar;
}

struct bar *bar_list_find(struct bar_list *list, const struct totals_rules *rules, int64_t start_ms)
{
    if (list->last.start_ms == start_ms)
        return list->last.bar;
    size_t count = bar_list_count_until(list, start_ms);
    return count && list->bars[count - 1].start_ms == start_ms
               ? bar_list_open(list, rules, count - 1)
               : NULL;
}

struct bar *bar_list_add(struct bar_list *list, const struct totals_rules *rules, int64_t start_ms)
{
    size_t at = bar_list_count_until(list, start_ms);
    list->bars = mem_grow(list->bars, list->count, &list->capacity, sizeof *list->bars);
    memmove(list->bars + at + 1, list->bars + at, (list->count++ - at) * sizeof *list->bars);
    list->bars[at] = (struct listed_bar){start_ms, create_bar(rules)};
    list->last = list->bars[list->count - 1];
    return list->bars[at].bar;
}

void bar_list_pack(struct bar_list *list, const struct totals_rules *rules, size_t index,
                   struct buf *scratch)
{
    struct listed_bar *listed = &list->bars[index];
    if (index + 1 == list->count || *(uint8_t *)listed->bar || listed->bar->change)
        return;
    struct packing packing = packing_begin(scratch);
    pack_bar(&packing, listed->bar, rules, listed->start_ms);
    struct slice bytes = packing_end(&packing);
    uint8_t *packed = mem_alloc(1 + bytes.len);
    packed[0] = true;
    memcpy(packed + 1, bytes.ptr, bytes.len);
    free(listed->bar);
    listed->bar = (struct bar *)packed;
}

static void free_bar(struct bar *bar, const struct totals_rules *rules)
{
    for (size_t i = 0; i < rules->field_count; i++)
        total_clear(&bar->totals[i]);
    free(bar);
}

void bar_list_remove_oldest(struct bar_list *list, const struct totals_rules *rules)
{
    free_bar(bar_list_open(list, rules, 0), rules);
    memmove(list->bars, list->bars + 1, --list->count * sizeof *list->bars);
    if (list->count == 0)
        list->last = (struct listed_bar){0};
}

void bar_list_fini(struct bar_list *list, const struct totals_rules *rules)
{
    for (size_t i = 0; i < list->count; i++)
        free_bar(bar_list_open(list, rules, i), rules);
    free(list->bars);
}
