#include "stream/parts.h"

#include "ring/view.h"

enum { BUFFER_BYTES = 1 << 17 };

bool sp_read_parts(sp_reader *reader, uint8_t *const *parts, unsigned count, size_t size, size_t max,
                   size_t *got, sp_error *err)
{
    if (count == 1)
        return sp_reader_read(reader, parts[0], max, got, err);
    sp_uint stored[BUFFER_BYTES / sizeof(sp_uint)];
    const size_t most = BUFFER_BYTES / (count * size);
    *got = 0;
    for (size_t n = most; n == most && *got < max; *got += n) {
        if (!sp_reader_read(reader, stored, SP_MIN(most, max - *got), &n, err))
            return false;
        for (unsigned p = 0; p < count; p++)
            sp_view_gather(parts[p] + *got * size, stored, size, &(sp_view){1, {n}, {count}, p}, 0, n);
    }
    return true;
}

bool sp_write_parts(sp_writer *writer, uint8_t *const *parts, unsigned count, size_t size, size_t n,
                    sp_error *err)
{
    if (count == 1)
        return sp_writer_write(writer, parts[0], n, err);
    sp_uint stored[BUFFER_BYTES / sizeof(sp_uint)];
    for (size_t done = 0, step = 0; done < n; done += step) {
        step = SP_MIN(BUFFER_BYTES / (count * size), n - done);
        for (unsigned p = 0; p < count; p++)
            sp_view_scatter(stored, parts[p] + done * size, size, &(sp_view){1, {step}, {count}, p});
        if (!sp_writer_write(writer, stored, step, err))
            return false;
    }
    return true;
}
