#include <algorithm>
#include <array>
#include <filesystem>
#include <set>
#include <utility>

#include "absl/strings/str_split.h"
#include "replay/report/export/stored_result.h"
#include "tools/commreplay/flags/result_flags.h"
#include "tools/commreplay/flags/values.h"
#include "tools/commreplay/output.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

namespace fs = std::filesystem;

// In the order of ExportFormat.
constexpr auto kFormatNames = std::to_array<std::string_view>({"html", "perfetto", "csv"});

ValueParser FormatsValue(std::set<ExportFormat>& formats) {
  return [&formats](const std::string& text) {
    for (const std::string& name : std::vector<std::string>(absl::StrSplit(text, ','))) {
      const auto* const found = std::ranges::find(kFormatNames, name);
      if (found == kFormatNames.end()) {
        return InputError("expected html, perfetto or csv, or several with commas between");
      }
      formats.insert(static_cast<ExportFormat>(found - kFormatNames.begin()));
    }
    return absl::OkStatus();
  };
}

class ReportCommand : public Command {
 public:
  Help Describe() const override {
    return {"report", "Write a stored result's page, Perfetto timeline and CSV tables",
            "commreplay report out/ --format perfetto,csv"};
  }

  void Declare(Flags& flags) override {
    flags.Operands("RESULT", paths_, "A result.json, or its folder");
    flags.Value("--format", "LIST", FormatsValue(formats_),
                "Of html, perfetto and csv (default all that the result allows)");
    flags.Value("-o,--output", "DIR", TextValue(folder_),
                "The folder for the files (default the result's own)");
    flags.Switch("--overwrite", overwrite_, "Replace files of the same names");
  }

  absl::StatusOr<ExitStatus> Run(bool json) override {
    if (paths_.size() != 1) {
      return InputError("report takes one result and got {}; run it for each", paths_.size());
    }
    source_ = paths_.front();
    if (std::error_code absent; fs::is_directory(source_, absent)) {
      source_ /= kResultName;
      if (!fs::exists(source_, absent)) {
        return InputError("{} holds no {}; give a result, or the folder that it lies in",
                          paths_.front(), kResultName);
      }
    }
    if (folder_.empty()) folder_ = source_.has_parent_path() ? source_.parent_path().string() : ".";
    Notes notes;
    CR_ASSIGN_OR_RETURN(const std::vector<ExportedFile> files, Export(notes));
    CR_RETURN_IF_ERROR(Write(files));
    std::vector<std::string> written;
    std::string text;
    for (const ExportedFile& file : files) {
      written.push_back(PathOf(file).string());
      text += fmt::format("Wrote {}\n", Printable(written.back()));
    }
    for (const Note& note : notes) text += Printable(note.message) + "\n";
    CR_RETURN_IF_ERROR(Print(json ? ReportDocument(notes, source_.string(), written) : text));
    return ExitStatus::kDone;
  }

 private:
  fs::path PathOf(const ExportedFile& file) const { return fs::path(folder_) / file.name; }

  absl::StatusOr<std::vector<ExportedFile>> Export(Notes& notes) const {
    CR_ASSIGN_OR_RETURN(const StoredResult result, StoredResult::Read(source_.string()));
    std::vector<ExportedFile> files;
    for (size_t index = 0; index < kFormatNames.size(); ++index) {
      const auto format = static_cast<ExportFormat>(index);
      if (!formats_.empty() && !formats_.contains(format)) continue;
      absl::StatusOr<std::vector<ExportedFile>> made = result.Export(format, notes);
      CR_RETURN_IF_ERROR(InContext(made.status(), source_.string()));
      if (made->empty() && !formats_.empty()) {
        return InputError("{}: {} Leave {} out of --format.", source_.string(),
                          notes.back().message, kFormatNames[index]);
      }
      std::ranges::move(*made, std::back_inserter(files));
    }
    return files;
  }

  // Writes nothing if any file is in the way.
  absl::Status Write(const std::vector<ExportedFile>& files) const {
    std::vector<const ExportedFile*> changed;
    for (const ExportedFile& file : files) {
      if (Holds(PathOf(file), file.bytes)) continue;
      if (std::error_code absent; fs::equivalent(PathOf(file), source_, absent)) {
        return InputError("{} is the result itself; name another folder with -o", source_.string());
      }
      CR_RETURN_IF_ERROR(ChooseOutputFile(folder_ + "/", file.name, overwrite_).status());
      changed.push_back(&file);
    }
    for (const ExportedFile* file : changed) {
      CR_RETURN_IF_ERROR(WriteFileAtomically(PathOf(*file), file->bytes));
    }
    return absl::OkStatus();
  }

  std::vector<std::string> paths_;
  std::set<ExportFormat> formats_;
  std::string folder_;
  bool overwrite_ = false;
  fs::path source_;
};

}  // namespace

std::unique_ptr<Command> NewReportCommand() { return std::make_unique<ReportCommand>(); }

}  // namespace commreplay
