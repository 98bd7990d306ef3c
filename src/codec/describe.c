/* A decoder's results as text. */
#include "tickfan/codec/decoder.h"

#include "tickfan/base/text.h"

static const struct {
    const char *label;
    const char *text;
} reasons[] = {
#define SKIP(id, label, text) {label, text},
#include "tickfan/codec/skips.def"
#undef SKIP
};

const char *skip_label(enum skip_reason reason)
{
    return reasons[reason].label;
}

bool skip_is_error(enum skip_reason reason)
{
    return reason != SKIP_FILTERED && reason != SKIP_NO_RECORDS;
}

void skip_describe(const struct skip *skip, struct buf *out)
{
    if (skip->record)
        buf_printf(out, "record %zu: ", skip->record);
    if (skip->key.len)
        buf_printf(out, "%.*s: ", SLICE_ARG(skip->key));
    buf_add_text(out, reasons[skip->reason].text);
    if (skip->subject.len)
        buf_printf(out, " (%.*s)", SLICE_ARG(skip->subject));
    if (skip->advice)
        buf_printf(out, ": %s", skip->advice);
}

void record_add_json(struct buf *out, const struct decoded_record *record)
{
    buf_add_char(out, '{');
    for (size_t i = 0; i < record->field_count; i++) {
        buf_add_text(out, i ? "," : "");
        text_add_json(out, record->fields[i].name);
        buf_add_char(out, ':');
        value_add_json(out, &record->fields[i].value);
    }
    buf_add_char(out, '}');
}
