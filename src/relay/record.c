#include "record.h"

static struct slice place(char **at, struct slice s)
{
    if (!s.ptr)
        return s;
    struct slice copy = {memcpy(*at, s.ptr, s.len), s.len};
    *at += s.len;
    return copy;
}

struct relay_record *relay_record_copy(const struct relay_record *model)
{
    struct relay_record *record = mem_alloc(relay_record_size(model));
    *record = *model;
    list_init(&record->in_partition);
    char *at = record->bytes;
    record->key = place(&at, model->key);
    record->value = place(&at, model->value);
    record->headers = place(&at, model->headers);
    return record;
}

/* The name and its NUL, the value's length (-1 for null), the value. */
void relay_record_pack_header(struct buf *packed, struct record_header header)
{
    int32_t len = header.value.ptr ? (int32_t)header.value.len : -1;
    buf_add(packed, (struct slice){header.name, strlen(header.name) + 1});
    buf_add(packed, (struct slice){(const char *)&len, sizeof len});
    buf_add(packed, header.value);
}

bool relay_record_next_header(struct slice *packed, struct record_header *header)
{
    if (packed->len == 0)
        return false;
    header->name = packed->ptr;
    *packed = slice_skip(*packed, strlen(header->name) + 1);
    int32_t len;
    memcpy(&len, packed->ptr, sizeof len);
    *packed = slice_skip(*packed, sizeof len);
    header->value = len < 0 ? (struct slice){0} : (struct slice){packed->ptr, (size_t)len};
    *packed = slice_skip(*packed, header->value.len);
    return true;
}
