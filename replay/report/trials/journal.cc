#include "replay/report/trials/journal.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <fstream>

#include "replay/report/environment_json.h"
#include "replay/report/trials/trial_json.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

constexpr int kJournalVersion = 1;

std::string LineOf(const Json& json) {
  return json.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + "\n";
}

// Or a crash could lose the new file's name, and with it all that was flushed to the file.
void FlushFolder(const std::filesystem::path& path) {
  const int folder = open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return;
  fsync(folder);
  close(folder);
}

}  // namespace

ExperimentIdentity IdentityOf(const RunOptions& options) {
  ExperimentIdentity identity = {{"--backend", std::to_string(static_cast<int>(options.backend))},
                                 {"--verify", options.verify ? "on" : "off"},
                                 {"--choices", options.gpu.learn_choices ? "on" : "off"}};
  const Json json = ToJson(options);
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

Journal::~Journal() { close(file_); }

absl::Status Journal::Read() {
  std::ifstream file(path_, std::ios::binary);
  int number = 0;
  // A last line without its line feed was cut short.
  for (std::string line; std::getline(file, line) && !file.eof();) {
    ++number;
    if (const absl::Status status = ReadLine(line); !status.ok()) {
      // After a crash, the end of a write may have reached the disk without its start.
      if (heading_ && file.peek() == EOF) break;
      return InputError("{}:{}: {}; choose another place with -o, or add --overwrite",
                        Printable(path_.string()), number, Message(status));
    }
    end_ += std::ssize(line) + 1;
  }
  if (file.is_open() && !file.bad()) return absl::OkStatus();
  return RunError("cannot read {}: {}", Printable(path_.string()), std::strerror(errno));
}

absl::Status Journal::ReadLine(const std::string& line) {
  if (line.find_first_not_of(" \t\r") == std::string::npos) return absl::OkStatus();
  try {
    const Json json = Json::parse(line);
    if (heading_) {
      StoredTrial stored;
      CR_ASSIGN_OR_RETURN(stored.trial, TrialFromJson(json));
      json.at("definition").get_to(stored.definition);
      json.at("libraries").get_to(stored.libraries);
      earlier_.push_back(std::move(stored));
      starts_.push_back(end_);
    } else if (json.at("format_version") != kJournalVersion) {
      return InputError("another release of commreplay wrote it, in format {}",
                        json.at("format_version").dump());
    } else {
      heading_ = {json.at("seed").get<uint64_t>(), json.at("identity").get<ExperimentIdentity>()};
    }
    return absl::OkStatus();
  } catch (const Json::exception&) {
    return InputError("this line is damaged");
  }
}

absl::Status Journal::Begin(const JournalHeading& heading) {
  end_ = 0;
  earlier_.clear();
  starts_.clear();
  heading_ = heading;
  CR_RETURN_IF_ERROR(Append(LineOf({{"format_version", kJournalVersion},
                                    {"document", "trials"},
                                    {"seed", heading.seed},
                                    {"identity", heading.identity}})));
  FlushFolder(path_.parent_path());
  return absl::OkStatus();
}

void Journal::KeepFirst(size_t count) {
  if (count >= earlier_.size()) return;
  end_ = starts_[count];
  earlier_.resize(count);
  starts_.resize(count);
}

absl::Status Journal::Add(const StoredTrial& stored) {
  Json json = ToJson(stored.trial);
  json["definition"] = stored.definition;
  json["libraries"] = stored.libraries;
  return Append(LineOf(json));
}

absl::Status Journal::Append(std::string_view line) {
  bool stored = ftruncate(file_, end_) == 0;
  for (size_t done = 0; stored && done < line.size();) {
    const ssize_t written =
        pwrite(file_, &line[done], line.size() - done, end_ + static_cast<int64_t>(done));
    stored = written > 0;
    done += static_cast<size_t>(written);
  }
  if (!stored || fdatasync(file_) != 0) {
    const int error = errno;
    return RunError("cannot write {}: {}", Printable(path_.string()), std::strerror(error));
  }
  end_ += std::ssize(line);
  return absl::OkStatus();
}

}  // namespace commreplay
