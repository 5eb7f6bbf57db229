/* A replicated share stores an element's two components side by side, and protocols want them apart. */
#ifndef SP_STREAM_PARTS_H
#define SP_STREAM_PARTS_H

#include "stream/reader.h"
#include "stream/writer.h"

/* Like sp_reader_read and sp_writer_write, with one array of `size`-byte values for each of `count` parts. */
SP_CHECKED bool sp_read_parts(sp_reader *reader, uint8_t *const *parts, unsigned count, size_t size,
                              size_t max, size_t *got, sp_error *err);
SP_CHECKED bool sp_write_parts(sp_writer *writer, uint8_t *const *parts, unsigned count, size_t size,
                               size_t n, sp_error *err);

#endif
