#include "tools/commreplay/result_flags.h"

#include "replay/experiment/hand_off.h"
#include "tools/commreplay/output.h"
#include "tools/commreplay/values.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

constexpr std::string_view kResultName = "result.json";

absl::Status SetAsideUnlessSame(const std::filesystem::path& path, std::string_view document) {
  const absl::StatusOr<std::string> earlier = ReadPublishedFile(path);
  if (!earlier.ok() || *earlier == document) return absl::OkStatus();
  std::filesystem::path kept = path;
  std::error_code error;
  for (int number = 1; std::filesystem::exists(kept, error); ++number) {
    kept.replace_filename(fmt::format("result.{}.json", number));
  }
  std::filesystem::rename(path, kept, error);
  if (!error) return absl::OkStatus();
  return RunError("cannot keep the earlier {}: {}", path.string(), error.message());
}

}  // namespace

void ResultFlags::Declare(Flags& flags) {
  flags.Value("-o,--output", "DIR", TextValue(requested_),
              "The folder for result.json (default commreplay-out/run-N)");
  flags.Switch("--overwrite", overwrite_, "Replace an earlier result in that folder");
  flags.Switch("--all", all_, "Print every row and note");
}

absl::Status ResultFlags::MakeFolder() {
  CR_ASSIGN_OR_RETURN(folder_, MakeOutputFolder(requested_, kResultName, overwrite_));
  return absl::OkStatus();
}

absl::Status ResultFlags::MakeOrReenterFolder(std::string_view record) {
  std::error_code absent;
  const bool reenters = std::filesystem::exists(std::filesystem::path(requested_) / record, absent);
  CR_ASSIGN_OR_RETURN(folder_, MakeOutputFolder(requested_, kResultName, overwrite_ || reenters));
  return absl::OkStatus();
}

absl::Status ResultFlags::ClearEarlierResult() const {
  std::error_code absent;
  if (overwrite_) std::filesystem::remove(folder_ / kResultName, absent);
  return MakeOutputFolder(folder_.string(), kResultName, overwrite_).status();
}

void ResultFlags::RemoveEmptyFolder() const {
  std::error_code not_empty;
  if (requested_.empty()) std::filesystem::remove(folder_, not_empty);
}

absl::Status ResultFlags::Deliver(std::string_view document, std::string_view text,
                                  bool json) const {
  const std::filesystem::path path = folder_ / kResultName;
  absl::Status stored = overwrite_ ? absl::OkStatus() : SetAsideUnlessSame(path, document);
  if (stored.ok()) stored = WriteFileAtomically(path, document);
  // The figures are printed even if they cannot be stored.
  if (!json) CR_RETURN_IF_ERROR(Print(text));
  CR_RETURN_IF_ERROR(stored);
  return json ? Print(document) : Print(fmt::format("\nWrote {}\n", Printable(path.string())));
}

}  // namespace commreplay
