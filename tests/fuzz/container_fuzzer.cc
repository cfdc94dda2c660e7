// Checks that any file is either read or refused as bad input, without a crash or a hang.

#include <cstdint>
#include <cstdlib>
#include <string>
#include <vector>

#include "tests/fuzz/input_file.h"
#include "trace_schema/io/input_files.h"
#include "trace_schema/model/status.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static std::vector<char> contents(size_t{1} << 20);
  const absl::Status status = commreplay::ForEachStream(
      {commreplay::FileOfInput(data, size)}, [](const commreplay::InputStream& stream) {
        const commreplay::FillResult read = commreplay::Fill(stream.bytes, contents);
        if (!std::string_view(contents.data(), read.size).starts_with(stream.head)) std::abort();
        // Going on after a member's error reaches more of the code.
        return absl::OkStatus();
      });
  if (!status.ok() && !(commreplay::IsInputError(status) && commreplay::IsContainerError(status))) {
    std::abort();
  }
  return 0;
}
