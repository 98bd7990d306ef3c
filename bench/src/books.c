/* Times level updates in protobuf, from their bytes to a conflated batch.
 *
 *     bench_books count=N levels=N [per_message=N] */
#include "tickfan/base/random.h"
#include "tickfan/ingest/intake.h"
#include "tool.h"

enum {
    BOOKS = 1000,
    DEPTH = 20,
    TICK_MS = 10,
    PER_TICK = 5000, /* what a tick has at 500,000 a second */
    PER_PASS = 100,  /* of the ingest thread's loop */
    MIDDLE_CENTS = 1000000,
};

/* The fields of the messages Update and Level. */
enum {
    SYMBOL = 1,
    SEQUENCE,
    SNAPSHOT,
    BIDS,
    ASKS,
    PRICE = 1,
    SIZE,
};

struct feed {
    struct random random;
    uint64_t prices; /* of a side; half of them have a level */
    size_t per_message;
    uint64_t sequences[BOOKS];
    struct buf level;
};

static void add_varint(struct buf *out, uint64_t value)
{
    for (; value > 127; value >>= 7)
        buf_add_char(out, (char)(value | 128));
    buf_add_char(out, (char)value);
}

static void add_number(struct buf *out, unsigned field, uint64_t value)
{
    add_varint(out, field << 3);
    add_varint(out, value);
}

static void add_double(struct buf *out, unsigned field, double value)
{
    add_varint(out, field << 3 | 1);
    buf_add(out, (struct slice){(const char *)&value, sizeof value});
}

static void add_bytes(struct buf *out, unsigned field, struct slice bytes)
{
    add_varint(out, field << 3 | 2);
    add_varint(out, bytes.len);
    buf_add(out, bytes);
}

/* Adds `inner` as a field, and empties it. */
static void move_into(struct buf *out, unsigned field, struct buf *inner)
{
    add_bytes(out, field, buf_slice(inner));
    inner->len = 0;
}

/* The numbers are those of descriptor.proto. */
static void add_descriptor_set(struct buf *out)
{
    enum {
        DOUBLE = 1,
        UINT64 = 4,
        BOOL = 8,
        STRING = 9,
        MESSAGE = 11
    };
    static const struct {
        const char *name;
        unsigned number;
        unsigned type;
        const char *ends_message;
    } fields[] = {{"price", PRICE, DOUBLE},         {"size", SIZE, DOUBLE, "Level"},
                  {"symbol", SYMBOL, STRING},       {"sequence", SEQUENCE, UINT64},
                  {"snapshot", SNAPSHOT, BOOL},     {"bids", BIDS, MESSAGE},
                  {"asks", ASKS, MESSAGE, "Update"}};
    struct buf file = {0};
    struct buf message = {0};
    struct buf field = {0};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        add_bytes(&field, 1, slice_of(fields[i].name));
        add_number(&field, 3, fields[i].number);
        add_number(&field, 4, fields[i].type == MESSAGE ? 3 : 1);
        add_number(&field, 5, fields[i].type);
        if (fields[i].type == MESSAGE)
            add_bytes(&field, 6, SLICE(".Level"));
        move_into(&message, 2, &field);
        if (!fields[i].ends_message)
            continue;
        add_bytes(&message, 1, slice_of(fields[i].ends_message));
        move_into(&file, 4, &message);
    }
    add_bytes(&file, 1, SLICE("books.proto"));
    add_bytes(&file, 12, SLICE("proto3"));
    move_into(out, 1, &file);
    buf_fini(&file);
    buf_fini(&message);
    buf_fini(&field);
}

static void begin_update(struct feed *feed, size_t book, struct buf *out)
{
    buf_printf(&feed->level, "BOOK%zu", book);
    move_into(out, SYMBOL, &feed->level);
    add_number(out, SEQUENCE, ++feed->sequences[book]);
}

static void add_level(struct feed *feed, unsigned side, uint64_t place, bool has_size,
                      struct buf *out)
{
    uint64_t cents = side == BIDS ? MIDDLE_CENTS - place : MIDDLE_CENTS + 1 + place;
    add_double(&feed->level, PRICE, (double)cents / 100);
    if (has_size)
        add_double(&feed->level, SIZE, (double)(1 + random_below(&feed->random, 100000)) / 1000);
    move_into(out, side, &feed->level);
}

static void add_snapshot(struct feed *feed, size_t book, struct buf *out)
{
    begin_update(feed, book, out);
    add_number(out, SNAPSHOT, 1);
    for (unsigned side = BIDS; side <= ASKS; side++)
        for (uint64_t place = 0; place < feed->prices; place += 2)
            add_level(feed, side, place, true, out);
}

/* Half are among the levels that are sent, and half anywhere. */
static void add_update(struct feed *feed, struct buf *out)
{
    begin_update(feed, random_below(&feed->random, BOOKS), out);
    for (size_t i = 0; i < feed->per_message; i++) {
        uint64_t coins = random_below(&feed->random, 8);
        uint64_t place = random_below(&feed->random, coins & 1 ? 2 * DEPTH : feed->prices);
        add_level(feed, coins & 2 ? BIDS : ASKS, place, coins & 4, out);
    }
}

static void decode_here(void *context, unsigned source)
{
    struct intake **intake = context;
    intake_decode(*intake, source);
    intake_decoded(*intake, source);
}

static void fill_books(struct intake *intake, struct feed *feed, struct buf *bytes)
{
    for (size_t book = 0; book < BOOKS; book++) {
        bytes->len = 0;
        add_snapshot(feed, book, bytes);
        intake_message(intake, 0, &(struct message){.content.payload = buf_slice(bytes)},
                       clock_now());
        while (intake_work(intake, clock_now()) == INTAKE_BUSY)
            continue;
        if (intake_swap(intake)->record_count != 1)
            tool_fail("a snapshot gave no book");
    }
}

/* Returns the microseconds that it took, without those for making the messages. */
static int64_t run_tick(struct intake *intake, struct feed *feed, struct buf *bytes)
{
    static size_t starts[PER_TICK + 1];
    size_t count = PER_TICK / feed->per_message;
    bytes->len = 0;
    for (size_t i = 0; i < count; i++) {
        add_update(feed, bytes);
        starts[i + 1] = bytes->len;
    }
    struct moment now = clock_now();
    for (size_t i = 0; i < count; i++) {
        struct slice payload = {bytes->ptr + starts[i], starts[i + 1] - starts[i]};
        intake_message(intake, 0, &(struct message){.content.payload = payload}, now);
        if ((i + 1) * feed->per_message % PER_PASS == 0)
            intake_work(intake, now);
    }
    const struct batch *batch = intake_swap(intake);
    int64_t took_us = clock_steady_us() - now.steady_us;
    if (batch->record_count == 0 || batch->records[0]->fields[0].value.type != VALUE_JSON)
        tool_fail("the batch does not hold books");
    return took_us;
}

static struct mapping *compile_mapping(void)
{
    static const struct mapping_line lines[] = {{"schema", "books.desc"},
                                                {"message", "Update"},
                                                {"snapshot_when", "snapshot"},
                                                {"bids", "bids price price size size"},
                                                {"asks", "asks price price size size"},
                                                {"sequence", "sequence"},
                                                {"first_sequence", "sequence"}};
    struct buf schema = {0};
    struct error error = {0};
    add_descriptor_set(&schema);
    struct mapping *mapping = mapping_compile_with_schema(lines, COUNT_OF(lines), STREAM_STATE,
                                                          buf_slice(&schema), &error);
    buf_fini(&schema);
    if (!mapping)
        tool_fail("%s", error.text);
    return mapping;
}

int main(int argc, char **argv)
{
    tool_init(argc, argv);
    struct mapping *mapping = compile_mapping();
    struct stream_options stream = {.name = "books"};
    struct source_options source = {.name = "feed", .mapping = mapping};
    struct ingest_options options = {&stream, 1, &source, 1, metrics_create(), TICK_MS};
    struct intake *intake;
    struct intake_hooks hooks = {&intake, decode_here};
    intake = intake_create(&options, &hooks, clock_now());
    intake_report(intake, 0, &(struct source_report){SOURCE_LIVE, LINK_UP}, clock_now());
    intake_work(intake, clock_now());

    struct feed feed = {
        {1}, 2 * (uint64_t)tool_number("levels", 1000), (size_t)tool_number("per_message", 1)};
    struct buf bytes = {0};
    fill_books(intake, &feed, &bytes);
    long done = 0;
    int64_t took_us = 0;
    for (; done < tool_number("count", 1000000); done += PER_TICK)
        took_us += run_tick(intake, &feed, &bytes);
    if (metric_get(metrics_cell(options.metrics, METRIC_INGEST_ERRORS, "feed", "book_gap")) > 0 ||
        metric_get(metrics_cell(options.metrics, METRIC_INGEST_SKIPPED, "feed", "outdated")) > 0)
        tool_fail("updates were left out");
    tool_answer("{\"rate\":%.0f}", (double)done * 1e6 / (double)took_us);

    buf_fini(&bytes);
    buf_fini(&feed.level);
    intake_destroy(intake);
    metrics_destroy(options.metrics);
    mapping_destroy(mapping);
    return 0;
}
