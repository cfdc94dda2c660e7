#include "tools/commreplay/result_flags.h"

#include "tools/commreplay/output.h"
#include "tools/commreplay/values.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

constexpr std::string_view kResultName = "result.json";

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

void ResultFlags::RemoveEmptyFolder() const {
  std::error_code not_empty;
  if (requested_.empty()) std::filesystem::remove(folder_, not_empty);
}

absl::Status ResultFlags::Deliver(std::string_view document, std::string_view text,
                                  bool json) const {
  const std::filesystem::path path = folder_ / kResultName;
  const absl::Status stored = WriteFileAtomically(path, document);
  // The figures are printed even if they cannot be stored.
  if (!json) CR_RETURN_IF_ERROR(Print(text));
  CR_RETURN_IF_ERROR(stored);
  return json ? Print(document) : Print(fmt::format("\nWrote {}\n", Printable(path.string())));
}

}  // namespace commreplay
