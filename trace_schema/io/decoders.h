#ifndef COMMREPLAY_TRACE_SCHEMA_IO_DECODERS_H_
#define COMMREPLAY_TRACE_SCHEMA_IO_DECODERS_H_

#include <memory>

#include "trace_schema/io/byte_source.h"

// Sources that decode another, which must outlive them. Each gives all that it could decode before
// it gives an error. Data that stops early is an error marked by MarkCutShort.

namespace commreplay {

// Both read any number of members or frames, and allow zero bytes after them.
std::unique_ptr<ByteSource> DecodeGzip(ByteSource& compressed);
std::unique_ptr<ByteSource> DecodeZstd(ByteSource& compressed);

// Turns UTF-16 that starts with a byte-order mark into UTF-8 without one.
std::unique_ptr<ByteSource> DecodeUtf16(ByteSource& text);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_IO_DECODERS_H_
