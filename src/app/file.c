#include "file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    FILE_BYTES_MAX = 1024 * 1024
};

bool file_read(const char *path, struct arena *arena, struct slice *contents, struct error *error)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return error_set(error, "%s", strerror(errno));
    char *bytes = mem_alloc(FILE_BYTES_MAX + 1);
    size_t length = fread(bytes, 1, FILE_BYTES_MAX + 1, file);
    int fault = ferror(file) ? errno : 0;
    fclose(file);
    *contents = arena_copy(arena, (struct slice){bytes, length});
    free(bytes);
    if (fault)
        return error_set(error, "%s", strerror(fault));
    return length <= FILE_BYTES_MAX || error_set(error, "it is larger than 1 MB");
}
