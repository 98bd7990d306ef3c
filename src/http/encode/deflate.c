/* Finding matches. A frame mostly says again what the one before said, with the ends of its numbers
 * changed. So a match is looked for only at an anchor, which is the colon of a member or the
 * bracket of a list, and only in two places:
 *
 *     "AAPL":{"bid":189.5     where this field of this key last stood, for the start of its value
 *     "MSFT":{"bid":404.49    where this field of any key last stood, for its name at least
 *
 * The match is then extended both ways. Every byte of it is compared, so nothing depends on the
 * text being JSON. */
#include "deflate.h"

#include <endian.h>
#include <stdlib.h>

#include "deflate_block.h"

enum {
    MATCH_BYTES_MIN = 4,
    /* Zeros before and after the text, so that words can be read past its ends. */
    MARGIN_BYTES = 64,
    /* Stands for private text in the history. UTF-8 never has it. */
    PRIVATE_BYTE = 0xff,
};

static const uint64_t EACH_BYTE = 0x0101010101010101;

struct deflate_writer {
    struct deflate_codes *codes;
    struct buf window; /* the history, and then the text */
    struct buf anchors;
    struct buf matches;
};

/* Offsets count from the start of the text, so those in the history are negative. */
struct match_search {
    const char *text;
    ptrdiff_t len;
    ptrdiff_t history_len;
    ptrdiff_t distance_max;
    ptrdiff_t matched_until;
};

struct deflate_writer *deflate_writer_create(void)
{
    struct deflate_writer *writer = mem_zalloc(1, sizeof *writer);
    writer->codes = deflate_codes_create();
    return writer;
}

void deflate_writer_destroy(struct deflate_writer *writer)
{
    free(writer->codes);
    buf_fini(&writer->window);
    buf_fini(&writer->anchors);
    buf_fini(&writer->matches);
    free(writer);
}

/* The first byte is the lowest. */
static uint64_t word_at(const char *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return le64toh(word);
}

/* The top bit of each byte that is below `limit`. */
static uint64_t bytes_below(uint64_t word, unsigned limit)
{
    return ~(((word & 0x7f * EACH_BYTE) + (0x80 - limit) * EACH_BYTE) | word) & 0x80 * EACH_BYTE;
}

/* The end of the name before a colon, or the first item after a bracket; 8 bytes at most. */
static uint64_t name_at(const char *anchor)
{
    if (*anchor == '[') {
        uint64_t word = word_at(anchor + 1);
        uint64_t ends = bytes_below(word, ',' + 1) >> 8 << 8;
        return word & (ends ^ (ends - 1));
    }
    uint64_t word = word_at(anchor - 9);
    return word >> (63 - __builtin_clzll(bytes_below(word, '"' + 1) | 1));
}

static uint16_t *place_of(struct deflate_history *history, uint64_t name)
{
    return &history->places[name * 0x9e3779b97f4a7c15 >> (64 - DEFLATE_PLACE_BITS)];
}

static ptrdiff_t same_after(const char *one, const char *other, ptrdiff_t limit)
{
    for (ptrdiff_t count = 0; count < limit; count += 8) {
        uint64_t difference = word_at(one + count) ^ word_at(other + count);
        if (difference)
            return MIN(limit, count + __builtin_ctzll(difference) / 8);
    }
    return limit;
}

static ptrdiff_t same_before(const char *one, const char *other, ptrdiff_t limit)
{
    for (ptrdiff_t count = 0; count < limit; count += 8) {
        uint64_t difference = word_at(one - count - 8) ^ word_at(other - count - 8);
        if (difference)
            return MIN(limit, count + __builtin_clzll(difference) / 8);
    }
    return limit;
}

static inline struct deflate_match match_at(const struct match_search *search, ptrdiff_t anchor,
                                            uint16_t distance)
{
    ptrdiff_t reach = anchor + search->history_len;
    if (distance == 0 || distance > MIN(reach, search->distance_max))
        return (struct deflate_match){0};
    const char *here = search->text + anchor;
    ptrdiff_t unmatched = MIN(anchor - search->matched_until, MATCH_BYTES_MAX);
    ptrdiff_t before = same_before(here, here - distance, MIN(unmatched, reach - distance));
    ptrdiff_t after =
        same_after(here, here - distance, MIN(search->len - anchor, MATCH_BYTES_MAX - before));
    return (struct deflate_match){(uint32_t)(anchor - before), (uint16_t)(before + after),
                                  distance};
}

/* A bit for each of the 8 bytes that is an anchor. */
static uint64_t anchors_in(uint64_t word)
{
    uint64_t tops = bytes_below(word ^ ':' * EACH_BYTE, 1) | bytes_below(word ^ '[' * EACH_BYTE, 1);
    return (tops >> 7) * 0x0102040810204080 >> 56;
}

/* 64 bytes at a time, since the processor would often guess a branch on each byte wrongly. */
static size_t find_anchors(const struct match_search *search, uint32_t *anchors)
{
    size_t count = 0;
    for (ptrdiff_t start = 0; start < search->len; start += 64) {
        uint64_t found = 0;
        for (int offset = 0; offset < 64; offset += 8)
            found |= anchors_in(word_at(search->text + start + offset)) << offset;
        for (; found; found &= found - 1)
            anchors[count++] = (uint32_t)(start + __builtin_ctzll(found));
    }
    return count;
}

static size_t find_matches(struct match_search *search, struct deflate_history *history,
                           const uint32_t *anchors, size_t anchor_count,
                           struct deflate_match *matches)
{
    size_t count = 0;
    uint64_t key = 0;
    for (size_t i = 0; i < anchor_count; i++) {
        ptrdiff_t anchor = anchors[i];
        uint64_t name = name_at(search->text + anchor);
        key = search->text[anchor + 1] == '{' ? name * 0xff51afd7ed558ccd : key;
        uint16_t position = (uint16_t)(history->position + anchor);
        uint16_t *of_key = place_of(history, name ^ key);
        uint16_t *of_any = place_of(history, name);
        uint16_t key_distance = (uint16_t)(position - *of_key);
        uint16_t any_distance = (uint16_t)(position - *of_any);
        *of_key = *of_any = position;
        if (anchor < search->matched_until)
            continue;
        struct deflate_match far = match_at(search, anchor, key_distance);
        struct deflate_match near = match_at(search, anchor, any_distance);
        matches[count] = far.len > near.len ? far : near;
        if (matches[count].len >= MATCH_BYTES_MIN) {
            search->matched_until = matches[count].start + matches[count].len;
            count++;
        }
    }
    return count;
}

/* Returns the copy of the text, which has the history before it. */
static const char *fill_window(struct buf *window, const struct deflate_history *history,
                               struct slice text)
{
    char *start = buf_reserve(window, DEFLATE_HISTORY_BYTES + text.len + 2 * (size_t)MARGIN_BYTES);
    size_t older = (size_t)history->len - history->next;
    start = (char *)memset(start, 0, MARGIN_BYTES) + MARGIN_BYTES;
    start = mempcpy(start, history->text + history->next, older);
    start = mempcpy(start, history->text, history->next);
    memset(mempcpy(start, text.ptr, text.len), 0, MARGIN_BYTES);
    return start;
}

/* `bytes` is NULL for private text. */
static void remember(struct deflate_history *history, const char *bytes, size_t len)
{
    history->position = (uint16_t)(history->position + len);
    history->len = (uint16_t)MIN(history->len + len, DEFLATE_HISTORY_BYTES);
    for (size_t left = MIN(len, DEFLATE_HISTORY_BYTES), count; left > 0; left -= count) {
        count = MIN(left, (size_t)DEFLATE_HISTORY_BYTES - history->next);
        if (bytes)
            memcpy(history->text + history->next, bytes + len - left, count);
        else
            memset(history->text + history->next, PRIVATE_BYTE, count);
        history->next = (uint16_t)((history->next + count) % DEFLATE_HISTORY_BYTES);
    }
}

void deflate_add_private(struct deflate_writer *writer, struct deflate_history *history,
                         struct slice text, struct buf *out)
{
    deflate_block_add(writer->codes, text, NULL, 0, out);
    remember(history, NULL, text.len);
}

void deflate_add(struct deflate_writer *writer, struct deflate_history *history,
                 unsigned window_bits, struct slice text, struct buf *out)
{
    /* It could be matched with what stands for private text. */
    if (text.len == 0 || memchr(text.ptr, PRIVATE_BYTE, text.len)) {
        deflate_add_private(writer, history, text, out);
        return;
    }
    /* Other clients have pushed them out of the cache since this one's last frame. */
    mem_prefetch(history->places, sizeof history->places);
    struct match_search search = {.text = fill_window(&writer->window, history, text),
                                  .len = (ptrdiff_t)text.len,
                                  .history_len = history->len,
                                  .distance_max = MIN(1 << window_bits, MATCH_DISTANCE_MAX)};
    uint32_t *anchors = (void *)buf_reserve(&writer->anchors, text.len * sizeof *anchors);
    size_t anchor_count = find_anchors(&search, anchors);
    struct deflate_match *matches =
        (void *)buf_reserve(&writer->matches, anchor_count * sizeof *matches);
    size_t match_count = find_matches(&search, history, anchors, anchor_count, matches);
    deflate_block_add(writer->codes, text, matches, match_count, out);
    remember(history, text.ptr, text.len);
}
