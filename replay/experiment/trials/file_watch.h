#ifndef COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_FILE_WATCH_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_FILE_WATCH_H_

#include <filesystem>
#include <map>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "replay/experiment/trials/digest.h"
#include "replay/experiment/trials/named_files.h"
#include "replay/result/experiment/journal.h"

namespace commreplay {

// Keeps trials from being pooled if a file that steers them was edited, added or removed between.
class FileWatch {
 public:
  // `folder` is the experiment's.
  explicit FileWatch(std::filesystem::path folder) : folder_(std::move(folder)) {}

  // Fills in the files of a trial that is wanted. `known` is the stored one that would stand for
  // it, or null.
  absl::Status Before(const ResolvedVariant& resolved, const StoredTrial* known,
                      StoredTrial& wanted);

  // Once it has run. Marks the files that the launch wrote, and refuses a change to any other.
  absl::Status After(const ResolvedVariant& resolved, StoredTrial& stored);

 private:
  std::string Digest(const NamedFile& file);
  absl::Status Changed(const StoredTrial& stored, const std::string& label,
                       std::string_view how) const;

  const std::filesystem::path folder_;
  FileDigests digests_;
  // By path: each file's stamp at the last call of Before, and its digest at the first.
  std::map<std::string, std::string> stamps_;
  std::map<std::string, std::string> first_digests_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_FILE_WATCH_H_
