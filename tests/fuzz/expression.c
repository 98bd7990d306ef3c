/* Text that is read as a formula and as a condition, a NUL, and a value for it to be tested on. */
#include <math.h>

#include "tickfan/expr/formula.h"
#include "tickfan/store/record_query.h"

static void try_formula(struct slice text)
{
    struct arena arena = {0};
    struct expr_formula formula;
    struct error error;
    double inputs[EXPR_STEPS_MAX];
    for (size_t i = 0; i < COUNT_OF(inputs); i++)
        inputs[i] = (double)i * 0.1;
    if (expr_formula_parse(&formula, text, &arena, &error))
        REQUIRE(!isinf(expr_formula_value(&formula, inputs)));
    else
        REQUIRE(strstr(error.text, "position"));
    arena_fini(&arena);
}

/* Field 0 is the text, and field 1 a list that holds it. */
static struct record *record_of(struct slice text, struct buf *scratch)
{
    struct pending_field fields[] = {{0, .value = {VALUE_STRING, .text = text}}, {1}};
    struct buf list = {0};
    buf_add_text(&list, "[1,{\"a\":null},");
    value_add_json(&list, &fields[0].value);
    buf_add_char(&list, ']');
    fields[1].value = (struct value){VALUE_JSON, .text = buf_slice(&list)};
    struct slice key = {text.ptr, MIN(text.len, 64)};
    struct record *record = record_create(key, key, 1, scratch);
    record_apply(record, &(struct pending_record){.fields = fields, .field_count = 2}, NULL, 1,
                 scratch);
    buf_fini(&list);
    return record;
}

/* -1 if it is no condition. */
static int outcome(struct slice text, enum expr_syntax syntax, const struct record *record,
                   struct expr_scratch *scratch)
{
    static const unsigned bindings[] = {0, 1, FIELD_KEY, FIELD_UNKNOWN};
    struct expr_condition condition = {0};
    struct error error;
    int result = -1;
    if (expr_condition_add(&condition, text, syntax, &error)) {
        for (size_t i = 0; i < condition.test_count; i++)
            condition.tests[i].binding =
                bindings[(unsigned char)condition.tests[i].name.ptr[0] % 4];
        expr_condition_add_canonical(&scratch->text, &condition);
        result = record_meets(record, &condition, scratch);
    } else {
        REQUIRE(strstr(error.text, "position"));
    }
    expr_condition_fini(&condition);
    return result;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct slice value = {(const char *)data, size};
    struct slice text = slice_cut(&value, '\0');
    try_formula(text);
    struct expr_scratch scratch = {0};
    struct record *record = record_of(value, &scratch.text);
    outcome(text, EXPR_SINGLE_TEST, record, &scratch);
    outcome(text, EXPR_MAPPING, record, &scratch);
    int plain = outcome(text, EXPR_QUERY, record, &scratch);
    struct buf negated = {0};
    buf_printf(&negated, "not (%.*s)", SLICE_ARG(text));
    int opposite = outcome(buf_slice(&negated), EXPR_QUERY, record, &scratch);
    REQUIRE(plain < 0 || plain != opposite);
    struct sort_value a = record_sort_value(record, 0);
    struct sort_value b = record_sort_value(record, 1);
    REQUIRE(sort_value_compare(&a, &b, false) == -sort_value_compare(&b, &a, false));
    buf_fini(&negated);
    record_destroy(record);
    expr_scratch_fini(&scratch);
    return 0;
}
