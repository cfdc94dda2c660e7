#ifndef COMMREPLAY_TESTS_MOCKS_JOURNAL_H_
#define COMMREPLAY_TESTS_MOCKS_JOURNAL_H_

#include <cstdlib>
#include <fstream>
#include <utility>

#include "fmt/format.h"

namespace commreplay::mocks {

// Names a file to which the process adds a line for each thing that it asks of the mocks of CUDA
// and NCCL, with more than NCCL's log has. tests/cli/support/mock_journal.py reads it.
inline constexpr char kJournalVariable[] = "MOCK_JOURNAL";

template <typename... Arguments>
void AddToJournal(fmt::format_string<Arguments...> line, Arguments&&... arguments) {
  static const char* const path = std::getenv(kJournalVariable);
  if (path == nullptr) return;
  // One write, so that the lines of threads do not mix.
  std::ofstream(path, std::ios::app)
      << fmt::format(line, std::forward<Arguments>(arguments)...) + "\n";
}

}  // namespace commreplay::mocks

#endif  // COMMREPLAY_TESTS_MOCKS_JOURNAL_H_
