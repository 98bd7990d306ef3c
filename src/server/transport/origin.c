#include "origin.h"

#include <ctype.h>
#include <strings.h>

static bool equal_nocase(struct slice a, struct slice b)
{
    return a.len == b.len && (a.len == 0 || strncasecmp(a.ptr, b.ptr, a.len) == 0);
}

static struct slice without_suffix(struct slice text, const char *suffix)
{
    if (slice_ends_with(text, slice_of(suffix)))
        text.len -= strlen(suffix);
    return text;
}

/* As a browser sends it: no trailing slash and no default port. */
static struct slice canonical(const char *text)
{
    struct slice origin = without_suffix(slice_of(text), "/");
    if (strncasecmp(text, "https:", 6) == 0)
        return without_suffix(origin, ":443");
    return strncasecmp(text, "http:", 5) == 0 ? without_suffix(origin, ":80") : origin;
}

static struct slice host_of(struct slice origin)
{
    const char *separator = memmem(origin.ptr, origin.len, "://", 3);
    return separator ? slice_skip(origin, (size_t)(separator - origin.ptr) + 3) : SLICE("");
}

bool server_check_origin(const char *text, struct error *error)
{
    struct slice host = host_of(canonical(text));
    if (slice_starts_with(host, SLICE("*.")))
        host = slice_skip(host, 2);
    bool valid = host.len > 0 && isalpha((unsigned char)text[0]);
    for (size_t i = 0; i < host.len; i++)
        valid = valid && (isalnum((unsigned char)host.ptr[i]) || strchr("-._:[]", host.ptr[i]));
    return valid || strcmp(text, "*") == 0 ||
           error_set(error,
                     "\"%s\" is not an origin; write a scheme and a host with no path, such as "
                     "https://app.example.com or https://*.example.com, or a lone *",
                     text);
}

/* A `*` stands for one or more labels of a host name. */
static bool matches(struct slice listed, struct slice origin)
{
    if (!memchr(listed.ptr, '*', listed.len))
        return equal_nocase(listed, origin);
    struct slice scheme = slice_cut(&listed, '*');
    if (origin.len <= scheme.len + listed.len)
        return false;
    size_t end = origin.len - listed.len;
    for (size_t i = scheme.len; i < end; i++)
        if (!isalnum((unsigned char)origin.ptr[i]) && !strchr("-._", origin.ptr[i]))
            return false;
    return equal_nocase(scheme, (struct slice){origin.ptr, scheme.len}) &&
           equal_nocase(listed, slice_skip(origin, end));
}

enum origin_kind origin_classify(struct text_list origins, struct slice origin, struct slice host)
{
    if (origin.len == 0)
        return ORIGIN_NONE;
    enum origin_kind origin_kind = ORIGIN_FOREIGN;
    for (size_t i = 0; i < origins.count; i++) {
        if (strcmp(origins.items[i], "*") == 0)
            origin_kind = ORIGIN_ANY;
        else if (matches(canonical(origins.items[i]), origin))
            return ORIGIN_LISTED;
    }
    return host.len > 0 && equal_nocase(host_of(origin), host) ? ORIGIN_OWN : origin_kind;
}
