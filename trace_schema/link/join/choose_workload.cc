#include "trace_schema/link/join/choose_workload.h"

#include <algorithm>

#include "trace_schema/model/note_codes.h"
#include "trace_schema/model/status.h"

namespace commreplay {

absl::StatusOr<std::optional<size_t>> ChooseWorkloadFile(std::span<const FileSummary> files,
                                                         std::span<const std::string> paths,
                                                         Notes& notes) {
  const auto trace = std::ranges::find_if(files, [](const FileSummary& file) {
    return file.role != Role::kWorkload && file.role != Role::kGroupTable;
  });
  std::optional<size_t> chosen;
  for (size_t index = 0; index < files.size(); ++index) {
    const FileSummary& file = files[index];
    if (file.role != Role::kWorkload) continue;
    if (trace != files.end() && std::ranges::find(paths, file.source) == paths.end()) {
      AddNote(notes, NoteCode::kWorkloadFileSkipped,
              fmt::format("The workload file {} is skipped in favour of the traces.", file.source));
    } else if (trace != files.end() || (chosen && files[*chosen].fingerprint != file.fingerprint)) {
      return InputError("{} holds a whole job, so it cannot go with {}; give just one of them",
                        file.source, chosen ? files[*chosen].source : trace->source);
    } else {
      chosen = index;
    }
  }
  return chosen;
}

}  // namespace commreplay
