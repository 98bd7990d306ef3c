/* An owner table's records, in the order of their names. It is a treap: a search tree that stays
 * shallow because each record lies below those with a greater hash. Of records with one name, only
 * the first is in the tree. */
#include "internal.h"
#include "tickfan/base/fold.h"

static bool comes_after(const struct record *record, struct slice name)
{
    return fold_compare(record_name(record), name) > 0;
}

struct record *key_index_find(const struct owner_table *owner_table, struct slice name)
{
    struct record *record = owner_table->key_index;
    for (int order; record && (order = fold_compare(record_name(record), name));)
        record = record->sides[order < 0];
    return record;
}

/* The link that holds the record or, if it is not in the tree, that is to hold it. */
static struct record **find_link(struct owner_table *owner_table, const struct record *record,
                                 struct slice name)
{
    struct record **link = &owner_table->key_index;
    while (*link && *link != record && (*link)->hash >= record->hash)
        link = &(*link)->sides[!comes_after(*link, name)];
    return link;
}

static void add_to_tree(struct owner_table *owner_table, struct record *record, struct slice name)
{
    struct record **link = find_link(owner_table, record, name);
    struct record **ends[] = {&record->sides[0], &record->sides[1]};
    for (struct record *rest = *link; rest;) {
        bool after = comes_after(rest, name);
        *ends[after] = rest;
        ends[after] = &rest->sides[!after];
        rest = *ends[after];
    }
    *ends[0] = *ends[1] = NULL;
    *link = record;
}

static void remove_from_tree(struct owner_table *owner_table, struct record *record,
                             struct slice name)
{
    struct record **link = find_link(owner_table, record, name);
    REQUIRE(*link == record);
    struct record *sides[] = {record->sides[0], record->sides[1]};
    while (sides[0] && sides[1]) {
        bool top = sides[1]->hash > sides[0]->hash;
        *link = sides[top];
        link = &sides[top]->sides[!top];
        sides[top] = *link;
    }
    *link = sides[0] ? sides[0] : sides[1];
}

struct record *key_index_add(struct owner_table *owner_table, struct record *record,
                             struct slice name)
{
    struct record *first = key_index_find(owner_table, name);
    if (!first) {
        add_to_tree(owner_table, record, name);
        return record;
    }
    struct record *last = first;
    while (record_same_name(last))
        last = record_same_name(last);
    record_open_extras(last, owner_table)->same_name = record;
    return first;
}

struct record *key_index_remove(struct owner_table *owner_table, struct record *record,
                                struct slice name)
{
    struct record *first = key_index_find(owner_table, name);
    struct record *next = record_same_name(record);
    if (first == record) {
        remove_from_tree(owner_table, record, name);
        if (next)
            add_to_tree(owner_table, next, name);
        return next;
    }
    struct record *before = first;
    while (before->extras->same_name != record)
        before = before->extras->same_name;
    before->extras->same_name = next;
    return first;
}

static bool visit_name(struct record *record, record_visitor *visit, void *context)
{
    while (record && visit(record, context))
        record = record_same_name(record);
    return !record;
}

static bool visit_below(struct record *record, struct slice prefix, record_visitor *visit,
                        void *context)
{
    while (record) {
        bool within = record_name_starts_with(record, prefix);
        if (within && !(visit_below(record->sides[0], prefix, visit, context) &&
                        visit_name(record, visit, context)))
            return false;
        record = record->sides[within || !comes_after(record, prefix)];
    }
    return true;
}

bool key_index_visit(const struct owner_table *owner_table, struct slice prefix,
                     record_visitor *visit, void *context)
{
    return visit_below(owner_table->key_index, prefix, visit, context);
}
