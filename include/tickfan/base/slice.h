/* A borrowed run of bytes. It may hold NULs and need not end in one. */
#pragma once

#include <string.h>

#include "tickfan/base/core.h"

struct slice {
    const char *ptr;
    size_t len;
};

#define SLICE(literal) ((struct slice){"" literal, sizeof(literal) - 1})
/* For printf's "%.*s". */
#define SLICE_ARG(s) (int)(s).len, ((s).ptr ? (s).ptr : "")

/* NULL gives the empty slice. */
static inline struct slice slice_of(const char *text)
{
    return (struct slice){text, text ? strlen(text) : 0};
}

static inline bool slice_equal(struct slice a, struct slice b)
{
    return a.len == b.len && (a.len == 0 || memcmp(a.ptr, b.ptr, a.len) == 0);
}

static inline bool slice_starts_with(struct slice s, struct slice prefix)
{
    return s.len >= prefix.len && slice_equal((struct slice){s.ptr, prefix.len}, prefix);
}

static inline bool slice_ends_with(struct slice s, struct slice suffix)
{
    return s.len >= suffix.len &&
           (suffix.len == 0 || memcmp(s.ptr + s.len - suffix.len, suffix.ptr, suffix.len) == 0);
}

static inline bool slice_is(struct slice s, const char *text)
{
    return slice_equal(s, slice_of(text));
}

/* Ignores ASCII letter case. */
bool slice_is_nocase(struct slice s, const char *text);
int slice_compare(struct slice a, struct slice b);
/* slice_compare for qsort and bsearch over an array of slices. */
int slice_order(const void *a, const void *b);
/* Without leading and trailing spaces, tabs, CRs and LFs. */
struct slice slice_trim(struct slice s);
/* Without its first `count` bytes. */
struct slice slice_skip(struct slice s, size_t count);
/* Returns what precedes the first `separator` (all, if there is none) and leaves what follows. */
struct slice slice_cut(struct slice *rest, char separator);
/* A NUL-terminated copy for free(). */
MUST_USE char *slice_dup(struct slice s);
