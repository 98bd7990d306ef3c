/* Mapping lines, a NUL, one byte of length, a message that long, and its descriptor set. */
#include "codec_fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct slice rest = {(const char *)data, size};
    struct slice lines = slice_cut(&rest, '\0');
    if (rest.len == 0 || (uint8_t)rest.ptr[0] >= rest.len)
        return 0;
    struct slice payload = {rest.ptr + 1, (uint8_t)rest.ptr[0]};
    fuzz_decode(fuzz_compile(lines, STREAM_LOG, slice_skip(rest, 1 + payload.len)), payload);
    return 0;
}
