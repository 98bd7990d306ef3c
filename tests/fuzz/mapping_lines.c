/* Mapping lines, a NUL, and a message for them: JSON or a Tick. */
#include "codec_fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct slice rest = {(const char *)data, size};
    struct slice lines = slice_cut(&rest, '\0');
    fuzz_decode(fuzz_compile(lines, STREAM_STATE, SLICE("")), rest);
    return 0;
}
