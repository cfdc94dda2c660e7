#include "replay/engine/core_waits.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <string_view>

#include "fmt/format.h"
#include "trace_schema/model/note_codes.h"

namespace commreplay {
namespace {

constexpr int kNoticeablePercent = 5;

}  // namespace

CoreWaits::CoreWaits() : statistics_(open("/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC)) {}

CoreWaits::~CoreWaits() {
  if (statistics_ >= 0) close(statistics_);
}

std::optional<Nanos> CoreWaits::SoFar() const {
  // Nanoseconds on a core, nanoseconds in a queue for one, and a count of turns.
  std::array<char, 64> buffer{};
  const ssize_t size = pread(statistics_, buffer.data(), buffer.size(), 0);
  const std::string_view text(buffer.data(), size > 0 ? size : 0);
  const size_t space = text.find(' ');
  int64_t nanos = 0;
  if (space == std::string_view::npos ||
      std::from_chars(text.data() + space + 1, text.data() + text.size(), nanos).ec !=
          std::errc()) {
    return std::nullopt;
  }
  return Nanos(nanos);
}

void CoreWaits::AddIteration(Nanos length, Nanos waited) {
  ++iterations_;
  disturbed_ += waited * 100 > length * kNoticeablePercent;
}

void CoreWaits::Report(Notes& notes) const {
  if (disturbed_ == 0 || 2 * disturbed_ < iterations_) return;
  AddNote(notes, NoteCode::kCoresBusy,
          fmt::format("Other work used the cores: in half of the iterations or more, some rank "
                      "waited for a core for more than {}% of the time. The measured times include "
                      "that.",
                      kNoticeablePercent));
}

}  // namespace commreplay
