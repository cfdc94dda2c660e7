#include "replay/backends/nccl/calls/build_identity.h"

#include <link.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <span>
#include <string_view>

#include "absl/strings/escaping.h"
#include "fmt/format.h"

namespace commreplay {
namespace {

using Segment = ElfW(Phdr);

struct Search {
  const char* function = nullptr;
  std::string identity;
};

std::string_view Contents(const dl_phdr_info& library, const Segment& segment) {
  return {reinterpret_cast<const char*>(library.dlpi_addr + segment.p_vaddr), segment.p_filesz};
}

// Empty if `notes` has none.
std::string BuildId(std::string_view notes) {
  const auto padded = [](size_t size) { return (size + 3) / 4 * 4; };
  ElfW(Nhdr) header;
  while (notes.size() >= sizeof header) {
    std::memcpy(&header, notes.data(), sizeof header);
    const size_t start = sizeof header + padded(header.n_namesz);
    if (start + padded(header.n_descsz) > notes.size()) break;
    if (header.n_type == NT_GNU_BUILD_ID && notes.substr(sizeof header).starts_with("GNU")) {
      return absl::BytesToHexString(std::string(notes.substr(start, header.n_descsz)));
    }
    notes.remove_prefix(start + padded(header.n_descsz));
  }
  return "";
}

int Identify(dl_phdr_info* library, size_t /*size*/, void* argument) {
  // Old linkers put hundreds of megabytes of GPU code after the host's.
  constexpr size_t kDigestedBytes = 1 << 20;
  Search& search = *static_cast<Search*>(argument);
  const std::span segments(library->dlpi_phdr, library->dlpi_phnum);
  const auto code = std::ranges::find_if(segments, [&](const Segment& segment) {
    const std::string_view bytes = Contents(*library, segment);
    return segment.p_type == PT_LOAD && search.function >= bytes.data() &&
           search.function < bytes.data() + bytes.size();
  });
  if (code == segments.end()) return 0;
  for (const Segment& segment : segments) {
    if (segment.p_type == PT_NOTE) search.identity += BuildId(Contents(*library, segment));
  }
  if (search.identity.empty()) {
    const std::string_view bytes = Contents(*library, *code);
    const size_t start = search.function - bytes.data();
    search.identity =
        fmt::format("{:016x}", std::hash<std::string_view>()(bytes.substr(start, kDigestedBytes)));
  }
  return 1;
}

}  // namespace

std::string BuildIdentity(const void* function) {
  Search search{static_cast<const char*>(function)};
  dl_iterate_phdr(Identify, &search);
  return search.identity;
}

}  // namespace commreplay
