#include "tickfan/store/record_query.h"

#include "slot.h"
#include "tickfan/base/number.h"
#include "tickfan/base/text.h"

struct evaluation {
    const struct record *record;
    struct slice key;
    struct expr_scratch *scratch;
};

struct event_evaluation {
    struct slice key;
    struct slice data;
    struct expr_scratch *scratch;
};

unsigned record_field_id(const struct owner_table *owner_table, struct slice name)
{
    if (slice_is_nocase(name, "$key"))
        return FIELD_KEY;
    for (size_t id = 0; id < owner_table_field_count(owner_table); id++)
        if (slice_equal(owner_table_field(owner_table, id)->name, name))
            return (unsigned)id;
    return FIELD_UNKNOWN;
}

void record_bind_condition(struct expr_condition *condition, const struct owner_table *owner_table)
{
    for (size_t i = 0; i < condition->test_count; i++)
        condition->tests[i].binding = record_field_id(owner_table, condition->tests[i].name);
}

static struct slice without_quotes(struct slice json)
{
    return json.ptr[0] == '"' ? (struct slice){json.ptr + 1, json.len - 2} : json;
}

static long double parsed_number(struct slice text)
{
    long double number;
    return number_parse_exact(text, &number) ? number : NAN;
}

/* Only the text tells apart the integers that share a double. */
static long double exact_number(const struct slot *slot)
{
    char room[SLOT_JSON_ROOM];
    double number = slot_number(slot);
    return fabs(number) >= 0x1p53 ? parsed_number(without_quotes(slot_json(slot, room))) : number;
}

/* A short text costs about as much as one of this many bytes. */
enum {
    TESTED_BYTES_MIN = 8
};

static void count_tested(const struct expr_test *test, struct slice text,
                         struct expr_scratch *scratch)
{
    scratch->bytes_tested += MAX(text.len, TESTED_BYTES_MIN) * (1 + test->literal_count);
}

static bool scalar_matches(const struct expr_test *test, struct slice json, long double number,
                           struct expr_scratch *scratch)
{
    count_tested(test, json, scratch);
    struct expr_value value = {EXPR_NUMBER, without_quotes(json), number};
    if (json.ptr[0] == 't' || json.ptr[0] == 'f')
        value = (struct expr_value){EXPR_BOOL, json, json.ptr[0] == 't'};
    else if (json.ptr[0] == '"')
        value.type = EXPR_TEXT;
    if (memchr(json.ptr, '\\', json.len)) {
        scratch->text.len = 0;
        for (size_t taken = 0; value.text.len;)
            buf_add_char(&scratch->text, text_take_json_byte(&value.text, &taken));
        value.text = buf_slice(&scratch->text);
    }
    return expr_test_matches(test, &value, scratch);
}

/* Takes a string, a number, a word or a sign off JSON that has no spaces. */
static struct slice take_token(struct slice *json)
{
    struct slice token = {json->ptr, 1};
    if (token.ptr[0] == '"') {
        while (token.ptr[token.len] != '"')
            token.len += token.ptr[token.len] == '\\' ? 2 : 1;
        token.len++;
    } else if (!strchr("[]{},:", token.ptr[0])) {
        while (token.len < json->len && !strchr("]},", token.ptr[token.len]))
            token.len++;
    }
    *json = slice_skip(*json, token.len);
    return token;
}

/* As in a message, lists within the list count and objects do not. */
static bool any_element_matches(const struct expr_test *test, struct slice json,
                                struct expr_scratch *scratch)
{
    for (int objects = 0; json.len;) {
        struct slice token = take_token(&json);
        objects += (token.ptr[0] == '{') - (token.ptr[0] == '}');
        if (!objects && !strchr("[]},n", token.ptr[0]) &&
            scalar_matches(test, token, parsed_number(without_quotes(token)), scratch))
            return true;
    }
    return false;
}

static bool slot_matches(const struct expr_test *test, const struct slot *slot,
                         struct expr_scratch *scratch)
{
    char room[SLOT_JSON_ROOM];
    struct slice json = slot_json(slot, room);
    if (json.ptr[0] == '[' || json.ptr[0] == '{')
        return test->op == EXPR_PRESENT || any_element_matches(test, json, scratch);
    return scalar_matches(test, json, exact_number(slot), scratch);
}

static bool key_matches(const struct expr_test *test, struct slice key,
                        struct expr_scratch *scratch)
{
    count_tested(test, key, scratch);
    return expr_test_matches(test, &(struct expr_value){EXPR_TEXT, key, parsed_number(key)},
                             scratch);
}

static inline enum expr_finding find(void *context, const struct expr_test *test)
{
    const struct evaluation *evaluation = context;
    const struct record *record = evaluation->record;
    if (test->binding == FIELD_KEY)
        return key_matches(test, evaluation->key, evaluation->scratch) ? EXPR_MATCH : EXPR_NO_MATCH;
    const struct slot *slot = slot_find(record, test->binding, 0);
    if (!slot || !slot_is_live(slot))
        return EXPR_ABSENT;
    double number = slot_number(slot);
    bool matches = test->op >= EXPR_BELOW && fabs(number) < 0x1p53
                       ? (number >= test->low) & (number <= test->high)
                       : slot_matches(test, slot, evaluation->scratch);
    return matches ? EXPR_MATCH : EXPR_NO_MATCH;
}

bool record_meets(const struct record *record, const struct expr_condition *condition,
                  struct expr_scratch *scratch)
{
    return expr_condition_holds(condition, find,
                                &(struct evaluation){record, record_key(record), scratch});
}

bool record_version_meets(const struct record *record, const struct record_version *version,
                          const struct expr_condition *condition, struct expr_scratch *scratch)
{
    struct record then = {.slot_count = version->slot_count, .slots = version->slots};
    return expr_condition_holds(condition, find,
                                &(struct evaluation){&then, record_key(record), scratch});
}

static struct slice take_value(struct slice *json)
{
    const char *start = json->ptr;
    int depth = 0;
    do {
        char first = take_token(json).ptr[0];
        depth += (first == '{' || first == '[') - (first == '}' || first == ']');
    } while (depth > 0);
    return (struct slice){start, (size_t)(json->ptr - start)};
}

static bool spells(struct slice escaped, struct slice text)
{
    size_t at = 0;
    for (size_t taken = 0; escaped.len; at++)
        if (at == text.len || text_take_json_byte(&escaped, &taken) != text.ptr[at])
            return false;
    return at == text.len;
}

/* Empty if the JSON is no object, or has no such member. */
static struct slice find_member(struct slice json, struct slice name)
{
    if (!slice_starts_with(json, SLICE("{\"")))
        return SLICE("");
    while (take_token(&json).ptr[0] != '}') {
        bool is_it = spells(without_quotes(take_token(&json)), name);
        json = slice_skip(json, 1);
        struct slice value = take_value(&json);
        if (is_it)
            return value;
    }
    return SLICE("");
}

static enum expr_finding find_in_event(void *context, const struct expr_test *test)
{
    const struct event_evaluation *evaluation = context;
    struct expr_scratch *scratch = evaluation->scratch;
    if (slice_is_nocase(test->name, "$key"))
        return key_matches(test, evaluation->key, scratch) ? EXPR_MATCH : EXPR_NO_MATCH;
    struct slice json = find_member(evaluation->data, test->name);
    if (json.len == 0 || slice_is(json, "null"))
        return EXPR_ABSENT;
    return test->op == EXPR_PRESENT || any_element_matches(test, json, scratch) ? EXPR_MATCH
                                                                                : EXPR_NO_MATCH;
}

bool log_event_meets(const struct log_event *event, const struct expr_condition *condition,
                     struct expr_scratch *scratch)
{
    struct slice data = find_member(log_event_json(event), SLICE("data"));
    return expr_condition_holds(condition, find_in_event,
                                &(struct event_evaluation){log_event_key(event), data, scratch});
}

bool record_has_any(const struct record *record, const struct field_set *fields)
{
    for (size_t i = 0; i < record->slot_count; i++)
        if (slot_is_live(&record->slots[i]) && !(record->slots[i].field & SLOT_HIDDEN) &&
            field_set_has(fields, record->slots[i].field))
            return true;
    return false;
}

bool record_changed_in(const struct record *record, const struct field_set *fields, uint64_t since)
{
    for (size_t i = 0; i < record->slot_count; i++)
        if (record->slots[i].stamp > since && field_set_has(fields, record->slots[i].field))
            return true;
    return false;
}

static struct sort_value sort_value_of(struct slice escaped, long double number)
{
    if (isnan(number))
        return (struct sort_value){SORT_TEXT, .text = escaped};
    return (struct sort_value){SORT_NUMBER, (int16_t)(number - (double)number), (double)number};
}

struct sort_value record_sort_value(const struct record *record, unsigned field)
{
    if (field == FIELD_KEY)
        return sort_value_of(without_quotes(record_key_json(record)),
                             parsed_number(record_key(record)));
    const struct slot *slot = slot_find(record, field, 0);
    if (!slot || !slot_is_live(slot))
        return (struct sort_value){SORT_ABSENT};
    double number = slot_number(slot);
    if (fabs(number) < 0x1p53)
        return (struct sort_value){SORT_NUMBER, .number = number};
    struct slice text = slot->form == SLOT_LONG
                            ? without_quotes((struct slice){slot->value->json, slot->value->len})
                            : (struct slice){slot->text, slot->len};
    return sort_value_of(text, exact_number(slot));
}

/* By the bytes that the escapes stand for. */
static int compare_escaped(struct slice a, struct slice b)
{
    size_t a_taken = 0;
    size_t b_taken = 0;
    while (a.len && b.len) {
        int order = (unsigned char)text_take_json_byte(&a, &a_taken) -
                    (unsigned char)text_take_json_byte(&b, &b_taken);
        if (order)
            return order;
    }
    return (a.len > 0) - (b.len > 0);
}

int sort_value_compare(const struct sort_value *a, const struct sort_value *b, bool descending)
{
    int order = a->kind - b->kind;
    if (a->kind == SORT_ABSENT || b->kind == SORT_ABSENT)
        return order;
    if (order == 0 && a->kind == SORT_TEXT)
        order = compare_escaped(a->text, b->text);
    else if (order == 0)
        order = a->number == b->number ? a->rest - b->rest : a->number < b->number ? -1 : 1;
    return descending ? -order : order;
}
