/* The keys of the config. One row gives a key's parser, default, range and reference text. */
#pragma once

#include "config.h"
#include "config_ini.h"

enum section_type {
    SECTION_SERVER,
    SECTION_AUTH,
    SECTION_STREAM,
    SECTION_SOURCE,
    SECTION_RELAY,
    SECTION_TYPE_COUNT
};

enum key_type {
    KEY_KEPT, /* stays in its entry, for a later step to read */
    KEY_TEXT,
    KEY_LIST,
    KEY_SWITCH,
    KEY_CHOICE,
    KEY_COUNT,
    KEY_DURATION,
    KEY_SIZE,
    KEY_PERCENT,
    KEY_START,
};

enum key_trait {
    RELOADS = 1 << 0,
    SECRET = 1 << 1, /* its value may hold one */
    REPEATS = 1 << 2,
    MAPPING = 1 << 3, /* it goes to mapping_compile */
    FILE_PATH = 1 << 4,
    ADDRESS = 1 << 5,
    STATE_ONLY = 1 << 6,
    LOG_ONLY = 1 << 7,
    EXPRESSION = MAPPING | 1 << 8, /* quotes in it are part of the mapping's grammar */
};

struct config_key {
    const char *name; /* "field.NAME" stands for every key that starts with "field." */
    enum key_type type;
    size_t offset;        /* in the section's struct */
    const char *fallback; /* as a user would write it; NULL for none */
    const char *help;
    unsigned traits;
    const char *range; /* "LEAST to MOST" for a number; "a, b" for a choice, in its enum's order */
    bool (*check)(const char *text, struct error *error); /* of a text, or of each item */
};

struct section_kind {
    const char *name;
    const struct config_key *keys; /* ends with a NULL name */
    size_t most;                   /* 0: there is only one, and it has no name */
};

extern const struct section_kind config_section_kinds[SECTION_TYPE_COUNT];

/* A key that has a value, by a line or by default. */
struct config_entry {
    struct config_entry *next;
    const struct config_key *key;
    const char *name;
    const char *value; /* equal for equal meanings, such as 1s and 1000ms */
    int line;          /* 0 for a default */
};

struct config_section {
    struct config_section *next;
    enum section_type type;
    const char *name;  /* empty for [server] and [auth] */
    const char *title; /* such as "[stream prices]" */
    int line;          /* 0 if the file leaves it out */
    void *options;     /* the struct that its keys fill */
    struct config_entry *entries;
};

/* The steps from lines to a config, in their order. */
MUST_USE bool config_fill(struct config *config, const struct ini_line *lines, struct error *error);
MUST_USE bool config_check(struct config *config, struct error *error);
/* Both steps, for a config of its own. Takes `arena`, which holds the lines. */
MUST_USE struct config *config_build(const struct ini_line *lines, struct arena *arena,
                                     const char *path, struct error *error);

/* Finds a key however it is capitalised or spaced. `name` becomes its proper spelling. */
const struct config_key *config_find_key(enum section_type type, const char *typed,
                                         struct arena *arena, const char **name);
MUST_USE bool config_refuse_key(const struct config_section *section, const struct ini_line *line,
                                struct error *error);
/* Parses `entry->value` into its place in `options`. */
MUST_USE bool config_store(struct config_entry *entry, void *options, struct arena *arena,
                           struct error *error);

struct config_section *config_find_section(const struct config *config, enum section_type type,
                                           const char *name);
struct config_entry *config_find_entry(const struct config_section *section, const char *name);
/* The line that sets this key, or 0. */
int config_line(const struct config_section *section, const char *name);
PRINTF_LIKE(3, 4) void config_warn(struct config *config, int line, const char *format, ...);
/* Each gives an error from elsewhere its line, unless it has one, and returns false. */
bool config_locate(struct error *error, int line);
/* At the line of `key`, which may be NULL, or else at the heading. */
bool config_blame(const struct config_section *section, const char *key, struct error *error);

MUST_USE bool config_check_auth(struct config *config, const struct config_section *section,
                                struct error *error);
MUST_USE bool config_check_source(struct config *config, const struct config_section *section,
                                  struct error *error);
MUST_USE bool config_check_relay(struct config *config, const struct config_section *section,
                                 struct error *error);
