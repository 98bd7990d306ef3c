#include "tickfan/base/file.h"

#include <errno.h>
#include <stdio.h>

enum {
    FILE_BYTES_MAX = 1024 * 1024
};

bool file_add(struct buf *out, const char *path, size_t limit, struct error *error)
{
    FILE *file = path ? fopen(path, "rbe") : stdin;
    if (!file)
        return error_set(error, "%s", strerror(errno));
    while (!feof(file) && !ferror(file) && out->len <= limit)
        out->len += fread(buf_reserve(out, BUFSIZ), 1, BUFSIZ, file);
    bool read = !ferror(file) || error_set(error, "%s", strerror(errno));
    fclose(file);
    return read;
}

bool file_read(const char *path, struct arena *arena, struct slice *contents, struct error *error)
{
    struct buf bytes = {0};
    bool read = file_add(&bytes, path, FILE_BYTES_MAX, error) &&
                (bytes.len <= FILE_BYTES_MAX || error_set(error, "it is larger than 1 MB"));
    *contents = arena_copy(arena, buf_slice(&bytes));
    buf_fini(&bytes);
    return read;
}
