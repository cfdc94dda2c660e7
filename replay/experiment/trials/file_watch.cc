#include "replay/experiment/trials/file_watch.h"

#include <vector>

#include "replay/backends/settings/secrets.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

// In place of the digest of a file that the launch itself wrote.
constexpr char kWrittenByLaunch[] = "written";

}  // namespace

absl::Status FileWatch::Before(const ResolvedVariant& resolved, const StoredTrial* known,
                               StoredTrial& wanted) {
  std::map<std::string, std::string>& files = wanted.files.emplace();
  const std::string& variant = wanted.trial.variant;
  const std::vector<NamedFile> named = FindNamedFiles(resolved);
  for (const NamedFile& file : named) {
    files[file.label] = Digest(file);
    stamps_[file.path] = StampOfFile(file.path);
    if (file.is_only_read) NoteRead(variant, file);
    if (IsEditedInput(file)) return Changed(wanted, file.label, "has changed");
  }
  for (const auto& [path, label] : inputs_[variant]) {
    if (std::error_code absent; !std::filesystem::exists(path, absent)) {
      return Changed(wanted, label, "has gone");
    }
  }
  if (known == nullptr || !known->files) return absl::OkStatus();
  for (const auto& [label, digest] : *known->files) {
    if (digest == kWrittenByLaunch) continue;
    if (!files.contains(label)) return Changed(wanted, label, "has gone");
    if (files.at(label) != digest) return Changed(wanted, label, "has changed");
  }
  for (const auto& [label, digest] : files) {
    if (!known->files->contains(label)) return Changed(wanted, label, "has appeared");
  }
  for (const NamedFile& file : named) {
    if (known->files->at(file.label) == kWrittenByLaunch) {
      NoteWritten(variant, file);
    } else {
      NoteRead(variant, file);
    }
  }
  return absl::OkStatus();
}

absl::Status FileWatch::After(const ResolvedVariant& resolved, StoredTrial& stored) {
  std::map<std::string, std::string> unseen = stored.files.value();
  for (const NamedFile& file : FindNamedFiles(resolved)) {
    const auto before = unseen.extract(file.label);
    if (file.is_only_read || first_digests_.contains(file.path)) {
      if (!before) return Changed(stored, file.label, "has appeared");
      if (before.mapped() != Digest(file)) return Changed(stored, file.label, "has changed");
    } else if (!before || stamps_[file.path] != StampOfFile(file.path)) {
      (*stored.files)[file.label] = kWrittenByLaunch;
      NoteWritten(stored.trial.variant, file);
      continue;
    }
    NoteRead(stored.trial.variant, file);
  }
  return unseen.empty() ? absl::OkStatus() : Changed(stored, unseen.begin()->first, "has gone");
}

void FileWatch::NoteRead(const std::string& variant, const NamedFile& file) {
  std::set<std::string>& writers = writers_[file.path];
  writers.erase(variant);
  // In its own folder, tune writes the rules that it tries.
  std::error_code absent;
  const bool is_own =
      std::filesystem::equivalent(std::filesystem::path(file.path).parent_path(), folder_, absent);
  if (is_own || (!file.is_only_read && !writers.empty())) return;
  first_digests_.emplace(file.path, digests_.Of(file.path));
  inputs_[variant].emplace(file.path, file.label);
}

void FileWatch::NoteWritten(const std::string& variant, const NamedFile& file) {
  writers_[file.path].insert(variant);
}

bool FileWatch::IsEditedInput(const NamedFile& file) {
  const auto first = first_digests_.find(file.path);
  return first != first_digests_.end() && first->second != digests_.Of(file.path);
}

std::string FileWatch::Digest(const NamedFile& file) {
  const std::string digest = digests_.Of(file.path);
  // A whole checksum would give away a short password in a file whose other lines can be guessed.
  return file.may_hold_secrets ? Fingerprint(digest) : digest;
}

absl::Status FileWatch::Changed(const StoredTrial& stored, const std::string& label,
                                std::string_view how) const {
  return InputError(
      "variant {}: {} {} since the trials in {} began; undo that, choose another place with -o, or "
      "add --overwrite",
      Printable(stored.trial.variant), Printable(label), how, Printable(folder_.string()));
}

}  // namespace commreplay
