/* One field of a record: its JSON text, and its number if it is one or a decimal string. */
#pragma once

#include <endian.h>
#include <math.h>

#include "tickfan/store/record.h"

enum {
    SLOT_STAMP_BITS = 40, /* 34 years of the shortest tick */
    SLOT_DIGITS_MAX = 16,
    SLOT_JSON_ROOM = SLOT_DIGITS_MAX + 2,
    /* The digits, the point and the minus are all among the 16 characters from this one on. */
    SLOT_DIGIT_BASE = '*',
    /* Added to `field` for a fed value that a computed field replaces. Readers never see it. */
    SLOT_HIDDEN = 0x8000,
};

enum slot_form {
    SLOT_GONE, /* it keeps its slot, so that readers who held it are told */
    SLOT_SHORT,
    SLOT_DIGITS, /* a plain decimal number */
    SLOT_LONG,
};

struct long_value {
    double number; /* NAN if it has none */
    uint32_t len;
    char json[];
};

struct slot {
    uint64_t stamp : SLOT_STAMP_BITS;
    unsigned len : 5;   /* of short text or digits */
    unsigned form : 2;  /* enum slot_form */
    bool is_quoted : 1; /* those stand without their quotes */
    uint16_t field;
    union {
        char text[8];
        /* Four bits for each character: the first eight in the low halves of the bytes, and the
         * others in the high halves. */
        uint64_t digits;
        struct long_value *value;
    };
};

_Static_assert(sizeof(struct slot) == 16, "slots are most of a wide table");

/* Returns whether that changed it. Empty JSON makes it gone. */
bool slot_store(struct slot *slot, struct slice json, const struct value *value);
void slot_fini(struct slot *slot);
struct slot slot_copy(const struct slot *slot);
/* NAN if it has none. */
double slot_number(const struct slot *slot);

static inline bool slot_is_live(const struct slot *slot)
{
    return slot->form != SLOT_GONE;
}

/* For short text or digits. Writes anywhere in the room, so that it needs no call and no loop, and
 * returns the length. */
static inline size_t slot_write_json(const struct slot *slot, char room[SLOT_JSON_ROOM])
{
    const uint64_t each_byte = UINT64_MAX / 255;
    uint64_t halves[] = {
        htole64((slot->digits & 15 * each_byte) + SLOT_DIGIT_BASE * each_byte),
        htole64((slot->digits >> 4 & 15 * each_byte) + SLOT_DIGIT_BASE * each_byte)};
    halves[0] = slot->form == SLOT_DIGITS ? halves[0] : slot->digits;
    size_t quotes = slot->is_quoted;
    room[0] = '"';
    memcpy(room + quotes, &halves[0], sizeof *halves);
    memcpy(room + quotes + sizeof *halves, &halves[1], sizeof *halves);
    room[quotes + slot->len] = '"';
    return slot->len + 2 * quotes;
}

/* Of a live slot. It lasts as long as the room and the slot's value. */
static inline struct slice slot_json(const struct slot *slot, char room[SLOT_JSON_ROOM])
{
    return slot->form == SLOT_LONG ? (struct slice){slot->value->json, slot->value->len}
                                   : (struct slice){room, slot_write_json(slot, room)};
}

/* Updates tend to list their fields in one order, so the search starts at `hint`. */
static inline struct slot *slot_find(const struct record *record, unsigned field, size_t hint)
{
    for (size_t i = hint; i < record->slot_count; i++)
        if (record->slots[i].field == field)
            return &record->slots[i];
    for (size_t i = 0; i < hint && i < record->slot_count; i++)
        if (record->slots[i].field == field)
            return &record->slots[i];
    return NULL;
}
