#include "replay/launch/iteration_log.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>
#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <functional>

#include "replay/os/elf_file.h"
#include "replay/os/failure.h"
#include "trace_schema/io/encoding.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {

// The first line is kLogMagic and the build. Records follow: the run, the job, and then times and
// perhaps a cause.
namespace {

constexpr std::string_view kLogMagic = "commreplay iteration log ";
constexpr char kRunRecord = 'R';
constexpr char kJobRecord = 'J';
constexpr char kTimesRecord = 'T';
constexpr char kCauseRecord = 'C';

// Comes before a record's bytes.
struct RecordHead {
  uint64_t type = 0;
  uint64_t size = 0;
  // Tells a damaged size from a record that was cut.
  uint64_t size_complement = 0;
  uint64_t digest = 0;
};

uint64_t RecordDigest(uint64_t type, std::string_view bytes) {
  // Unlike Abseil's, this hash is the same in every process.
  return std::hash<std::string_view>()(bytes) + type;
}

std::string HeadBytes(char type, std::string_view bytes) {
  const auto number = static_cast<uint64_t>(type);
  const RecordHead head{number, bytes.size(), ~uint64_t{bytes.size()}, RecordDigest(number, bytes)};
  return {reinterpret_cast<const char*>(&head), sizeof head};
}

std::string FirstLogLine() {
  return fmt::format("{}{}\n", kLogMagic, ElfFile("/proc/self/exe").BuildIdentity());
}

// Fewer than `size` at the end of the file.
std::string ReadLogBytes(std::istream& file, size_t size) {
  std::string bytes(size, '\0');
  bytes.resize(file.read(bytes.data(), std::ssize(bytes)).gcount());
  return bytes;
}

absl::Status AddTimes(std::string_view bytes, std::vector<RankTimings>& by_rank) {
  CR_ASSIGN_OR_RETURN(RankTimings added, Decode<RankTimings>(bytes));
  const int32_t rank = added.rank.value();
  if (added.iterations.size() != 1 || rank < 0 || rank >= std::ssize(by_rank)) {
    return InputError("it holds times of another run");
  }
  RankTimings& whole = by_rank[rank];
  whole.iterations.push_back(std::move(added.iterations.front()));
  if (added.environment.host_ranks > 0) {
    added.iterations = std::move(whole.iterations);
    whole = std::move(added);
  }
  return absl::OkStatus();
}

absl::Status ReadRecords(std::istream& file, uint64_t file_size, bool with_job,
                         LoggedIterations& log) {
  uint64_t offset = file.tellg();
  for (RecordHead head; file.read(reinterpret_cast<char*>(&head), sizeof head);
       offset += sizeof head + head.size) {
    const auto damaged = [&] { return InputError("it is damaged at byte {}", offset); };
    if (head.size != ~head.size_complement) return damaged();
    if (head.size > file_size || offset + sizeof head + head.size > file_size) break;
    if (head.type == kJobRecord && !with_job) {
      file.seekg(static_cast<std::streamoff>(head.size), std::ios::cur);
      continue;
    }
    std::string bytes = ReadLogBytes(file, head.size);
    if (RecordDigest(head.type, bytes) != head.digest) return damaged();
    if (head.type == kRunRecord) {
      CR_ASSIGN_OR_RETURN(log.run, Decode<LoggedRun>(bytes));
      log.timings.resize(log.run.world_size);
    } else if (head.type == kJobRecord) {
      log.job = std::move(bytes);
    } else if (head.type == kTimesRecord) {
      CR_RETURN_IF_ERROR(AddTimes(bytes, log.timings));
    } else {
      log.cause = std::move(bytes);
    }
  }
  return file.bad() ? InputError("it cannot be read to its end") : absl::OkStatus();
}

}  // namespace

IterationLog::~IterationLog() {
  if (file_ >= 0) close(file_);
}

absl::Status IterationLog::Create(const std::filesystem::path& path, const LoggedRun& run,
                                  std::string_view job) {
  path_ = path;
  file_ = open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  CR_RETURN_IF_ERROR(Check(file_ >= 0));
  flock(file_, LOCK_EX);
  const std::string encoded = Encode(run);
  const std::string start =
      FirstLogLine() + HeadBytes(kRunRecord, encoded) + encoded + HeadBytes(kJobRecord, job);
  absl::Status written = Check(WriteAll(file_, start) && WriteAll(file_, job));
  if (written.ok()) written = Flush();
  if (!written.ok()) unlink(path.c_str());
  return written;
}

absl::Status IterationLog::Open(const std::filesystem::path& path) {
  path_ = path;
  file_ = open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
  return Check(file_ >= 0);
}

absl::Status IterationLog::AppendTimes(std::string_view times) {
  return Append(kTimesRecord, times);
}

absl::Status IterationLog::AppendCause(std::string_view cause) {
  if (failed_) return RunError("cannot write {}", Printable(path_.string()));
  return Append(kCauseRecord, cause);
}

// A network file system sends what it holds whenever a descriptor is closed.
absl::Status IterationLog::Flush() { return Check(close(dup(file_)) == 0); }

// In one write, so that the records of two threads do not mix.
absl::Status IterationLog::Append(char type, std::string_view bytes) {
  return Check(WriteAll(file_, HeadBytes(type, bytes).append(bytes)));
}

absl::Status IterationLog::Check(bool succeeded) {
  if (succeeded) return absl::OkStatus();
  const int error = errno;
  failed_ = true;
  return RunError("cannot write {}: {}", Printable(path_.string()), std::strerror(error));
}

bool IsIterationLog(const std::filesystem::path& path) {
  // A pipe can be read only once.
  if (std::error_code absent; !std::filesystem::is_regular_file(path, absent)) return false;
  std::ifstream file(path, std::ios::binary);
  return ReadLogBytes(file, kLogMagic.size()) == kLogMagic;
}

bool IsInUse(const std::filesystem::path& path) {
  const int file = open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (file < 0) return false;
  const bool locked = flock(file, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  close(file);
  return locked;
}

absl::StatusOr<LoggedIterations> ReadLoggedIterations(const std::filesystem::path& path,
                                                      bool with_job) {
  const std::string name = Printable(path.string());
  std::ifstream file(path, std::ios::binary);
  if (const int error = errno; !file)
    return InputError("cannot read {}: {}", name, std::strerror(error));
  const std::string own_line = FirstLogLine();
  const std::string line = ReadLogBytes(file, own_line.size());
  if (!own_line.starts_with(line)) {
    if (!line.starts_with(kLogMagic))
      return InputError("{} is damaged, or no log of iterations", name);
    return InputError("{} was written by another build of commreplay; run report with that build",
                      name);
  }
  LoggedIterations log;
  std::error_code absent;
  CR_RETURN_IF_ERROR(
      InContext(ReadRecords(file, std::filesystem::file_size(path, absent), with_job, log), name));
  size_t common = SIZE_MAX;
  for (const RankTimings& rank : log.timings) common = std::min(common, rank.iterations.size());
  if (common == 0) log.timings.clear();
  for (RankTimings& rank : log.timings) rank.iterations.resize(common);
  return log;
}

}  // namespace commreplay
