/* JSON messages go through the intake, and a small table applies its batches. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "ingest/reconcile/reconciler.h"
#include "tickfan/ingest/intake.h"
#include "unit.h"

enum {
    CELLS_MAX = 64
};

struct rig_cell {
    char name[64]; /* owner/key.field */
    char value[32];
};

static struct ingest_rig {
    struct stream_options stream;
    struct source_options sources[2];
    struct mapping *mapping;
    struct metrics *metrics;
    struct intake *intake;
    struct partition *partitions[3];
    struct moment now;
    int decodes_due; /* a bit for each source */
    size_t freed_count;
    struct source_status statuses[2];
    char fields[STREAM_FIELDS_MAX][16];
    size_t field_count;
    struct rig_cell cells[CELLS_MAX];
    size_t cell_count;
    struct buf text;
} rig;

static inline enum intake_pace work(void)
{
    enum intake_pace pace;
    do {
        for (unsigned i = 0; i < 2; i++) {
            if (rig.decodes_due >> i & 1) {
                intake_decode(rig.intake, i);
                intake_decoded(rig.intake, i);
            }
        }
        rig.decodes_due = 0;
        pace = intake_work(rig.intake, rig.now);
    } while (pace == INTAKE_BUSY || rig.decodes_due);
    return pace;
}

static inline void report(unsigned source, enum source_state state, enum link_state link)
{
    intake_report(rig.intake, source, &(struct source_report){state, link}, rig.now);
    work();
}

static void decode_elsewhere(void *context, unsigned source)
{
    (void)context;
    rig.decodes_due |= 1 << source;
}

static void on_answer_applied(void *context, unsigned source, struct slice owner, bool usable)
{
    (void)context, (void)source, (void)owner, (void)usable;
}

static void on_memory_freed(void *context)
{
    (void)context;
    rig.freed_count++;
}

static void resync(void *context, unsigned source)
{
    (void)context, (void)source;
    intake_partition_behind(rig.partitions[0], true);
}

/* Two sources share the mapping, which ends with a NULL key. Both read Pub/Sub, unless source 0 is
 * given partitions. */
static inline void create(struct stream_options stream, const char *load, size_t partition_count,
                          const struct mapping_line *given)
{
    static const char *const names[] = {"t", "u", "v"};
    struct mapping_line lines[8] = {{"format", "json"}};
    size_t count = 1;
    for (; given->key; given++)
        lines[count++] = *given;
    struct error error = {0};
    rig = (struct ingest_rig){.stream = stream,
                              .mapping = mapping_compile(lines, count, stream.kind, &error),
                              .metrics = metrics_create(),
                              .now = {1000000000, 1700000000000}};
    assert_string_equal(error.text, "");
    for (size_t i = 0; i < 2; i++)
        rig.sources[i] = (struct source_options){.name = i ? "b" : "a",
                                                 .mapping = rig.mapping,
                                                 .redis = "redis://broker",
                                                 .redis_streams = {names, i ? 0 : partition_count},
                                                 .load = load,
                                                 .required = true,
                                                 .order_window_ms = 60000};
    rig.intake = intake_create(&(struct ingest_options){&rig.stream, 1, rig.sources, 2, rig.metrics,
                                                        .packs_every_key = true},
                               &(struct intake_hooks){NULL, decode_elsewhere, on_answer_applied,
                                                      on_memory_freed, .resync = resync},
                               rig.now);
    for (size_t i = 0; i < partition_count; i++)
        rig.partitions[i] = intake_add_partition(rig.intake, 0, names[i], -1);
    report(1, SOURCE_LIVE, LINK_UP);
}

static inline void start(struct stream_options stream, const char *load,
                         const struct mapping_line *given)
{
    create(stream, load, 0, given);
    report(0, SOURCE_LIVE, LINK_UP);
}

/* Source 0 has three partitions, and has caught up. */
static inline void start_partitioned(struct stream_options stream, const struct mapping_line *given)
{
    create(stream, NULL, 3, given);
    report(0, SOURCE_LIVE, LINK_UP);
}

#define PUBLIC ((struct stream_options){.name = "s"})
#define PRIVATE ((struct stream_options){.name = "s", .access = ACCESS_OWNER})
#define LINES(...) ((struct mapping_line[]){__VA_ARGS__, {NULL}})
#define MERGE LINES({"update", "merge"})

static int stop(void **state)
{
    (void)state;
    intake_destroy(rig.intake);
    metrics_destroy(rig.metrics);
    mapping_destroy(rig.mapping);
    buf_fini(&rig.text);
    return 0;
}

/* ' stands for ". NULL is a tombstone. */
static inline void post(unsigned source, struct message message, const char *json)
{
    char *text = slice_dup(slice_of(json));
    for (char *quote; (quote = strchr(text, '\''));)
        *quote = '"';
    message.content.payload = slice_of(text);
    message.is_tombstone = !json;
    intake_message(rig.intake, source, &message, rig.now);
    free(text);
    work();
}

static inline void live(const char *json)
{
    post(0, (struct message){0}, json);
}

static inline void keyed(const char *key, const char *json)
{
    post(0, (struct message){.content.key = slice_of(key)}, json);
}

static inline void aged(int64_t age_ms, const char *json)
{
    post(0, (struct message){.content.time_ms = rig.now.unix_ms - age_ms}, json);
}

/* A message of partition 1, 2 or 3 that the broker got this many seconds ago. */
static inline void in_partition(size_t partition, int64_t age_s, const char *key, const char *json)
{
    post(0,
         (struct message){.partition = rig.partitions[partition - 1],
                          .content.time_ms = rig.now.unix_ms - age_s * 1000,
                          .content.key = slice_of(key)},
         json);
}

/* Whether source 0 has a backlog in every partition, or has just reached their ends. */
static inline void set_behind(bool behind)
{
    for (size_t i = 0; i < COUNT_OF(rig.partitions); i++) {
        intake_partition_behind(rig.partitions[i], behind);
        if (!behind)
            intake_partition_ended(rig.partitions[i], rig.now.steady_us);
    }
    report(0, behind ? SOURCE_STALE : SOURCE_LIVE, LINK_UP);
}

static inline void seeded(const char *key, const char *json)
{
    post(0, (struct message){.origin = ORIGIN_SEED, .content.key = slice_of(key)}, json);
}

static inline void loaded(const char *owner, const char *json)
{
    post(0, (struct message){.origin = ORIGIN_LOAD, .content.owner = slice_of(owner)}, json);
}

#define SNAPSHOTS                                                                                  \
    {"update", "snapshot"},                                                                        \
    {                                                                                              \
        "records", "all"                                                                           \
    }
#define ORDERED                                                                                    \
    {"order_by", "t"},                                                                             \
    {                                                                                              \
        "field.v", "v"                                                                             \
    }

static inline void stand_still_ms(int64_t ms)
{
    rig.now.steady_us += ms * 1000;
    rig.now.unix_ms += ms;
}

static inline void pass_ms(int64_t ms)
{
    stand_still_ms(ms % STANDSTILL_MS);
    work();
    for (int64_t steps = ms / STANDSTILL_MS; steps > 0; steps--) {
        stand_still_ms(STANDSTILL_MS);
        work();
    }
}

static void remove_cell(const char *name)
{
    for (size_t i = rig.cell_count; i-- > 0;)
        if (strcmp(rig.cells[i].name, name) == 0)
            rig.cells[i] = rig.cells[--rig.cell_count];
}

static void apply_record(const struct pending_record *record)
{
    struct rig_cell cell;
    size_t len =
        (size_t)snprintf(cell.name, sizeof cell.name, "%.*s%s%.*s.", SLICE_ARG(record->owner),
                         record->owner.len ? "/" : "", SLICE_ARG(record->key));
    for (size_t i = 0; i < record->field_count; i++) {
        const struct pending_field *field = &record->fields[i];
        assert_true(field->id < rig.field_count && rig.cell_count < CELLS_MAX);
        snprintf(cell.name + len, sizeof cell.name - len, "%s", rig.fields[field->id]);
        remove_cell(cell.name);
        rig.text.len = 0;
        value_add_json(&rig.text, &field->value);
        snprintf(cell.value, sizeof cell.value, "%s", buf_text(&rig.text));
        if (!value_is_gone(&field->value))
            rig.cells[rig.cell_count++] = cell;
    }
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct rig_cell *)a)->name, ((const struct rig_cell *)b)->name);
}

static const char *table(void)
{
    work();
    const struct batch *batch = intake_swap(rig.intake);
    memcpy(rig.statuses, batch->sources, sizeof rig.statuses);
    for (size_t i = 0; i < batch->notice_count; i++)
        if (batch->notices[i].type == NOTICE_FIELD)
            snprintf(rig.fields[rig.field_count++], 16, "%.*s", SLICE_ARG(batch->notices[i].key));
    for (size_t i = 0; i < batch->record_count; i++)
        apply_record(batch->records[i]);
    qsort(rig.cells, rig.cell_count, sizeof *rig.cells, by_name);
    rig.text.len = 0;
    for (size_t i = 0; i < rig.cell_count; i++)
        buf_printf(&rig.text, "%s%s=%s", i ? " " : "", rig.cells[i].name, rig.cells[i].value);
    return buf_text(&rig.text);
}

#define EXPECT(text) assert_string_equal(table(), text)

static inline uintmax_t errors(const char *source, const char *reason)
{
    return (uintmax_t)metric_get(metrics_cell(rig.metrics, METRIC_INGEST_ERRORS, source, reason));
}

static inline uintmax_t skipped(const char *source, const char *reason)
{
    return (uintmax_t)metric_get(metrics_cell(rig.metrics, METRIC_INGEST_SKIPPED, source, reason));
}

#define CASE(name) cmocka_unit_test_teardown(name, stop)
