#ifndef COMMREPLAY_REPLAY_RESULT_EXPERIMENT_JOURNAL_H_
#define COMMREPLAY_REPLAY_RESULT_EXPERIMENT_JOURNAL_H_

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "replay/result/experiment/trial.h"

namespace commreplay {

inline constexpr std::string_view kJournalName = "trials.jsonl";

// What must stay the same for trials to be of one experiment, by the name that a user knows it by.
using ExperimentIdentity = std::map<std::string, std::string>;

// Those options that bear on what is measured.
ExperimentIdentity IdentityOf(const RunOptions& options);

struct JournalHeading {
  uint64_t seed = 0;
  ExperimentIdentity identity;
};

// A trial, with what decides whether it may stand for another launch.
struct StoredTrial {
  Trial trial;
  // A digest of the variant's settings and of the round's job.
  std::string definition;
  // The digest of each library's file, by its path.
  std::map<std::string, std::string> libraries;
  // The same for settings files, and for those that variables name. The first release lacks them.
  std::optional<std::map<std::string, std::string>> files;
};

// The file of an experiment's trials: a line of JSON for the heading, and one for each trial. One
// process at a time has it.
class Journal {
 public:
  // Makes the file if there is none. With `read`, takes in what it holds, but for a last line that
  // was cut short.
  static absl::StatusOr<std::unique_ptr<Journal>> Open(const std::filesystem::path& folder,
                                                       bool read);
  // The trials in the file at `path`, which is left as it is.
  static absl::StatusOr<std::vector<Trial>> TrialsIn(const std::filesystem::path& path);
  Journal(std::filesystem::path path, int file) : path_(std::move(path)), file_(file) {}
  ~Journal();
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;

  std::filesystem::path folder() const { return path_.parent_path(); }

  // Absent in a new file.
  const std::optional<JournalHeading>& heading() const { return heading_; }
  // Drops all that the file holds.
  absl::Status Begin(const JournalHeading& heading);
  // Forgets the earlier trials after the first `count`. The file loses them at the next Add.
  void KeepFirst(size_t count);

  // Those that earlier processes left.
  const std::vector<StoredTrial>& earlier() const { return earlier_; }
  // Once it has returned, the trial survives a crash.
  absl::Status Add(const StoredTrial& stored);

 private:
  absl::Status Read();
  absl::Status ReadLine(std::string_view line);
  absl::Status Append(std::string_view line);

  const std::filesystem::path path_;
  const int file_;
  // Where the last whole line ends.
  int64_t end_ = 0;
  std::optional<JournalHeading> heading_;
  std::vector<StoredTrial> earlier_;
  // Where the line of each of those starts.
  std::vector<int64_t> starts_;
};

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_RESULT_EXPERIMENT_JOURNAL_H_
