#include "replay/experiment/trials/file_watch.h"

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
  for (const NamedFile& file : FindNamedFiles(resolved)) {
    const std::string& digest = files[file.label] = Digest(file);
    stamps_[file.path] = StampOfFile(file.path);
    // In its own folder, tune writes the rules that it tries.
    std::error_code absent;
    const bool is_own = std::filesystem::equivalent(std::filesystem::path(file.path).parent_path(),
                                                    folder_, absent);
    if (file.is_only_read && !is_own &&
        first_digests_.emplace(file.path, digest).first->second != digest) {
      return Changed(wanted, file.label, "has changed");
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
  return absl::OkStatus();
}

absl::Status FileWatch::After(const ResolvedVariant& resolved, StoredTrial& stored) {
  std::map<std::string, std::string> unseen = stored.files.value();
  for (const NamedFile& file : FindNamedFiles(resolved)) {
    const auto before = unseen.extract(file.label);
    if (!file.is_only_read) {
      if (!before || stamps_[file.path] != StampOfFile(file.path)) {
        (*stored.files)[file.label] = kWrittenByLaunch;
      }
    } else if (!before || before.mapped() != Digest(file)) {
      return Changed(stored, file.label, before ? "has changed" : "has appeared");
    }
  }
  return unseen.empty() ? absl::OkStatus() : Changed(stored, unseen.begin()->first, "has gone");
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
