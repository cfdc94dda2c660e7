#ifndef COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_FILE_WATCH_H_
#define COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_FILE_WATCH_H_

#include <filesystem>
#include <map>
#include <set>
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

  // Once it has run. Marks the files that the launch wrote, and refuses a change to any other. A
  // file of unknown meaning is taken for an input once a launch has left it untouched.
  absl::Status After(const ResolvedVariant& resolved, StoredTrial& stored);

 private:
  // From now on it must stay as it is, unless the last launch of another variant wrote it.
  void NoteRead(const std::string& variant, const NamedFile& file);
  void NoteWritten(const std::string& variant, const NamedFile& file);
  bool IsEditedInput(const NamedFile& file);
  std::string Digest(const NamedFile& file);
  absl::Status Changed(const StoredTrial& stored, const std::string& label,
                       std::string_view how) const;

  const std::filesystem::path folder_;
  FileDigests digests_;
  // By path: each file's stamp at the last call of Before, an input's digest when it was first
  // known as one, and the variants whose last launch wrote the file.
  std::map<std::string, std::string> stamps_;
  std::map<std::string, std::string> first_digests_;
  std::map<std::string, std::set<std::string>> writers_;
  // By variant: the label of each of its inputs, by path.
  std::map<std::string, std::map<std::string, std::string>> inputs_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_EXPERIMENT_TRIALS_FILE_WATCH_H_
