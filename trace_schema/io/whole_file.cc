#include "trace_schema/io/whole_file.h"

#include <cerrno>
#include <cstring>
#include <fstream>
#include <new>

#include "trace_schema/io/input_files.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

constexpr size_t kChunkBytes = size_t{64} << 10;

absl::Status TooLong(const std::filesystem::path& path, size_t limit) {
  return InputError("{} is past the limit of {:.4g} MiB", Printable(path.string()),
                    static_cast<double>(limit) / (1 << 20));
}

}  // namespace

absl::StatusOr<std::string> ReadFile(const std::filesystem::path& path, size_t limit) {
  std::ifstream file(path, std::ios::binary);
  std::string bytes;
  // The files of /proc do not tell their size.
  while (file && bytes.size() <= limit) {
    const size_t before = bytes.size();
    bytes.resize(before + kChunkBytes);
    bytes.resize(before + file.read(&bytes[before], kChunkBytes).gcount());
  }
  if (const int error = errno; !file.is_open() || file.bad()) {
    if (error == ENOMEM) throw std::bad_alloc();
    return InputError("cannot read {}: {}", Printable(path.string()), std::strerror(error));
  }
  if (bytes.size() > limit) return TooLong(path, limit);
  return bytes;
}

absl::StatusOr<std::string> ReadTextFile(const std::filesystem::path& path, size_t limit) {
  std::string text;
  int streams = 0;
  CR_RETURN_IF_ERROR(
      ForEachStream({.path = path, .named_by_user = true}, [&](const InputStream& stream) {
        const std::string name = Printable(path.string());
        if (++streams > 1)
          return InputError("{} is an archive of several files; give just one", name);
        CR_RETURN_IF_ERROR(InContext(ReadUpTo(stream.bytes, limit, text), name));
        return text.size() > limit ? TooLong(path, limit) : absl::OkStatus();
      }));
  return text;
}

absl::Status ReadUpTo(ByteSource& source, size_t limit, std::string& bytes) {
  for (size_t got = kChunkBytes; got == kChunkBytes && bytes.size() <= limit;) {
    const size_t before = bytes.size();
    bytes.resize(before + kChunkBytes);
    const FillResult filled = Fill(source, std::span(bytes).subspan(before));
    got = filled.size;
    bytes.resize(before + got);
    if (!filled.status.ok()) return filled.status;
  }
  return absl::OkStatus();
}

}  // namespace commreplay
