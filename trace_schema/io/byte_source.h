#ifndef COMMREPLAY_TRACE_SCHEMA_IO_BYTE_SOURCE_H_
#define COMMREPLAY_TRACE_SCHEMA_IO_BYTE_SOURCE_H_

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace commreplay {

// Bytes read once, from start to end.
class ByteSource {
 public:
  virtual ~ByteSource() = default;

  // Fills some of `buffer` and returns how much. 0 means the end. Errors do not name the file.
  virtual absl::StatusOr<size_t> Read(std::span<char> buffer) = 0;
};

// Reads bytes that someone else owns.
class MemorySource final : public ByteSource {
 public:
  explicit MemorySource(std::string_view bytes) : rest_(bytes) {}

  absl::StatusOr<size_t> Read(std::span<char> buffer) override;

 private:
  std::string_view rest_;
};

// How far a read got, and the error that stopped it, if any.
struct FillResult {
  size_t size = 0;
  absl::Status status;
};

// Reads until `buffer` is full, or the source ends or fails.
FillResult Fill(ByteSource& source, std::span<char> buffer);

// Reads to the end, which is where compressed data has its checksum.
absl::Status Drain(ByteSource& source);

// Whether an error says that compressed data or an archive stops early. Everything read before it
// is good, so --salvage may take it as the end. InContext drops this mark.
bool IsCutShort(const absl::Status& status);
absl::Status MarkCutShort(absl::Status status);

// Sources that decode another, which must outlive them. Each gives all that it could decode before
// it gives an error. Data that stops early is an error marked by MarkCutShort.

// Both read any number of members or frames, and allow zero bytes after them.
std::unique_ptr<ByteSource> DecodeGzip(ByteSource& compressed);
std::unique_ptr<ByteSource> DecodeZstd(ByteSource& compressed);

// Turns UTF-16 that starts with a byte-order mark into UTF-8 without one.
std::unique_ptr<ByteSource> DecodeUtf16(ByteSource& text);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_IO_BYTE_SOURCE_H_
