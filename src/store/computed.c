#include "computed.h"

#include "slot.h"
#include "tickfan/store/record_query.h"

struct computed *computed_create(const struct stream_options *options)
{
    if (options->computed_count == 0)
        return NULL;
    struct computed *computed = mem_zalloc(1, sizeof *computed);
    computed->options = options;
    for (size_t i = 0; i < options->computed_count; i++) {
        computed->output_ids[i] = FIELD_UNKNOWN;
        for (size_t j = 0; j < options->computed[i].formula.input_count; j++)
            computed->input_ids[i][j] = FIELD_UNKNOWN;
    }
    return computed;
}

void computed_name_field(struct computed *computed, unsigned id, struct slice name)
{
    for (size_t i = 0; i < computed->options->computed_count; i++) {
        const struct computed_field *field = &computed->options->computed[i];
        bool is_output = slice_is(name, field->name);
        if (is_output) {
            computed->output_ids[i] = (uint16_t)id;
            field_set_add(&computed->outputs, id);
        }
        /* In its own formula, a field's name means the value that was fed. */
        for (size_t j = 0; j < field->formula.input_count; j++)
            if (slice_equal(name, field->formula.inputs[j]))
                computed->input_ids[i][j] = (uint16_t)(is_output ? id | SLOT_HIDDEN : id);
    }
}

bool computed_is_fed(const struct computed *computed, const struct record *record)
{
    for (size_t i = 0; i < record->slot_count; i++) {
        const struct slot *slot = &record->slots[i];
        if (slot_is_live(slot) &&
            (slot->field & SLOT_HIDDEN || !field_set_has(&computed->outputs, slot->field)))
            return true;
    }
    return false;
}

void computed_update(const struct computed *computed, struct record *record, uint64_t tick,
                     struct buf *scratch)
{
    bool is_fed = computed_is_fed(computed, record);
    for (size_t i = 0; i < computed->options->computed_count; i++) {
        const struct expr_formula *formula = &computed->options->computed[i].formula;
        double inputs[EXPR_STEPS_MAX];
        for (size_t j = 0; j < formula->input_count; j++)
            inputs[j] = record_number(record, computed->input_ids[i][j]);
        double number = is_fed ? expr_formula_value(formula, inputs) : NAN;
        struct pending_field field = {computed->output_ids[i],
                                      .value = {VALUE_DOUBLE, .real = number}};
        REQUIRE(field.id != FIELD_UNKNOWN);
        if (number != record_number(record, field.id))
            record_apply(record, &(struct pending_record){.fields = &field, .field_count = 1}, NULL,
                         tick, scratch);
    }
}
