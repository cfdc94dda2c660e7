#include "replay/result/experiment/journal.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "nlohmann/json.hpp"
#include "replay/os/failure.h"
#include "replay/result/stored_secrets.h"
#include "trace_schema/io/whole_file.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

constexpr int kJournalVersion = 1;

// With `version`, so that a heading of another format is told from a damaged one.
void MapHeading(Codec& json, int& version, JournalHeading& heading) {
  json("format_version", version);
  if (version != kJournalVersion) return;
  json.Derived("document", std::string_view("trials"));
  json("seed", heading.seed);
  json("identity", heading.identity);
}

// Or a crash could lose the new file's name, and with it all that was flushed to the file.
void FlushFolder(const std::filesystem::path& path) {
  const int folder = open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return;
  fsync(folder);
  close(folder);
}

}  // namespace

static void MapFields(Codec& json, StoredTrial& stored) {
  MapFields(json, stored.trial);
  json("definition", stored.definition);
  json("libraries", stored.libraries);
  json.IfPresent("files", stored.files);
}

ExperimentIdentity IdentityOf(const RunOptions& options) {
  ExperimentIdentity identity = {{"--backend", std::to_string(static_cast<int>(options.backend))},
                                 {"--verify", options.verify ? "on" : "off"},
                                 {"--choices", options.gpu.learn_choices ? "on" : "off"}};
  if (!options.gpu.follow_graphs) identity["--no-cuda-graph"] = "on";
  const auto json = nlohmann::ordered_json::parse(EncodeValue(options));
  for (const auto& [key, value] : json.items()) {
    std::string flag = "--" + key;
    std::ranges::replace(flag, '_', '-');
    identity[flag] = value.is_string() ? Printable(value.get<std::string>()) : value.dump();
  }
  return identity;
}

absl::StatusOr<std::unique_ptr<Journal>> Journal::Open(const std::filesystem::path& folder,
                                                       bool read) {
  const std::filesystem::path path = folder / kJournalName;
  const int file = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (const int error = errno; file < 0) {
    return InputError("cannot write {}: {}; choose another place with -o", Printable(path.string()),
                      std::strerror(error));
  }
  auto journal = std::make_unique<Journal>(path, file);
  // Some cluster file systems have no locks, which is no reason to refuse them.
  if (flock(file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    return InputError("another experiment is running in {}; wait for it, or choose another with -o",
                      Printable(folder.string()));
  }
  if (read) CR_RETURN_IF_ERROR(journal->Read());
  return journal;
}

absl::StatusOr<std::vector<Trial>> Journal::TrialsIn(const std::filesystem::path& path) {
  Journal journal(path, -1);
  CR_RETURN_IF_ERROR(journal.Read());
  std::vector<Trial> trials;
  for (StoredTrial& stored : journal.earlier_) trials.push_back(std::move(stored.trial));
  return trials;
}

Journal::~Journal() {
  if (file_ >= 0) close(file_);
}

absl::Status Journal::Read() {
  CR_ASSIGN_OR_RETURN(const std::string text, ReadFile(path_));
  // A last line without its line feed was cut short.
  for (size_t number = 1, stop = 0; (stop = text.find('\n', end_)) != std::string::npos; ++number) {
    const std::string_view line = std::string_view(text).substr(end_, stop - end_);
    if (const absl::Status status = ReadLine(line); !status.ok()) {
      // After a crash, the end of a write may have reached the disk without its start.
      if (heading_ && stop + 1 == text.size()) break;
      return InputError("{}:{}: {}{}", Printable(path_.string()), number, Message(status),
                        file_ < 0 ? "" : "; choose another place with -o, or add --overwrite");
    }
    end_ += std::ssize(line) + 1;
  }
  return absl::OkStatus();
}

absl::Status Journal::ReadLine(std::string_view line) {
  if (line.find_first_not_of(" \t\r") == std::string::npos) return absl::OkStatus();
  int version = kJournalVersion;
  JournalHeading heading;
  StoredTrial stored;
  const auto fields = [&](Codec& root) {
    root.Object([&](Codec& json) {
      heading_ ? MapFields(json, stored) : MapHeading(json, version, heading);
    });
  };
  absl::Status read = Codec::Read(line, fields);
  const bool is_of_first_release = read.ok() && heading_ && !stored.files;
  if (is_of_first_release) read = Codec::Read(WithoutStoredSecrets(line), fields);
  if (!read.ok()) return InContext(read, "this line is damaged");
  if (version != kJournalVersion)
    return InputError("another release of commreplay wrote it, in format {}", version);
  if (heading_) {
    earlier_.push_back(std::move(stored));
    starts_.push_back(end_);
  } else {
    heading_ = std::move(heading);
  }
  return absl::OkStatus();
}

absl::Status Journal::Begin(const JournalHeading& heading) {
  end_ = 0;
  earlier_.clear();
  starts_.clear();
  heading_ = heading;
  int version = kJournalVersion;
  CR_RETURN_IF_ERROR(Append(
      EncodeValue(heading,
                  [&](Codec& json, JournalHeading& fields) { MapHeading(json, version, fields); }) +
      "\n"));
  FlushFolder(path_.parent_path());
  return absl::OkStatus();
}

void Journal::KeepFirst(size_t count) {
  if (count >= earlier_.size()) return;
  end_ = starts_[count];
  earlier_.resize(count);
  starts_.resize(count);
}

absl::Status Journal::Add(const StoredTrial& stored) { return Append(EncodeValue(stored) + "\n"); }

absl::Status Journal::Append(std::string_view line) {
  if (ftruncate(file_, end_) != 0 || lseek(file_, end_, SEEK_SET) != end_ ||
      !WriteAll(file_, line) || fdatasync(file_) != 0) {
    const int error = errno;
    return RunError("cannot write {}: {}", Printable(path_.string()), std::strerror(error));
  }
  end_ += std::ssize(line);
  return absl::OkStatus();
}

}  // namespace commreplay
