#include "tickfan/http/request.h"

struct slice request_header(const struct request *request, struct slice name)
{
    struct slice last = {0};
    for (size_t position = 0; request_next_header(request, name, &position, &last);)
        continue;
    return last;
}

bool request_header_lists(const struct request *request, struct slice name, const char *item)
{
    struct slice list;
    for (size_t position = 0; request_next_header(request, name, &position, &list);) {
        while (list.len > 0) {
            if (slice_is_nocase(slice_trim(slice_cut(&list, ',')), item))
                return true;
        }
    }
    return false;
}

static struct slice unquote(struct slice value)
{
    if (value.len >= 2 && value.ptr[0] == '"' && value.ptr[value.len - 1] == '"')
        return (struct slice){value.ptr + 1, value.len - 2};
    return value;
}

struct slice request_cookie(const struct request *request, const char *name)
{
    struct slice pairs;
    for (size_t position = 0; request_next_header(request, SLICE("cookie"), &position, &pairs);) {
        while (pairs.len > 0) {
            struct slice value = slice_cut(&pairs, ';');
            bool matches = slice_is(slice_trim(slice_cut(&value, '=')), name);
            value = unquote(slice_trim(value));
            if (matches && value.len > 0)
                return value;
        }
    }
    return SLICE("");
}
