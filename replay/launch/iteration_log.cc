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

// The first line is kLogMagic and the build. Records follow: the run, the job's parts, each
// iteration's times and end, and perhaps a cause.
namespace {

constexpr std::string_view kLogMagic = "commreplay iteration log ";
constexpr char kRunRecord = 'R';
constexpr char kJobRecord = 'J';
constexpr char kTimesRecord = 'T';
constexpr char kEndRecord = 'E';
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

// Goes through the whole records of a log, and checks the bytes of those that are asked for.
class RecordCursor {
 public:
  RecordCursor(const std::filesystem::path& path, uint64_t offset)
      : name_(Printable(path.string())), file_(path, std::ios::binary), next_(offset) {
    std::error_code absent;
    size_ = std::filesystem::file_size(path, absent);
  }

  // False at the end of the log, or at a record that was cut.
  absl::StatusOr<bool> Next() {
    if (!has_read_bytes_) file_.seekg(static_cast<std::streamoff>(next_));
    has_read_bytes_ = false;
    offset_ = next_;
    if (!file_.read(reinterpret_cast<char*>(&head_), sizeof head_)) {
      if (file_.eof()) return false;
      return InputError("{}: it cannot be read to its end", name_);
    }
    if (head_.size != ~head_.size_complement) return Damaged();
    next_ = offset_ + sizeof head_ + head_.size;
    return head_.size <= size_ && next_ <= size_;
  }

  bool Is(char type) const { return head_.type == static_cast<uint64_t>(type); }
  uint64_t offset() const { return offset_; }

  absl::StatusOr<std::string> Bytes() {
    std::string bytes = ReadLogBytes(file_, head_.size);
    has_read_bytes_ = true;
    if (RecordDigest(head_.type, bytes) != head_.digest) return Damaged();
    return bytes;
  }

  template <typename T>
  absl::StatusOr<T> Decoded() {
    CR_ASSIGN_OR_RETURN(const std::string bytes, Bytes());
    return Decode<T>(bytes);
  }

  absl::Status Damaged() const {
    return InputError("{}: it is damaged at byte {}", name_, offset_);
  }

 private:
  const std::string name_;
  std::ifstream file_;
  uint64_t size_ = 0;
  RecordHead head_;
  uint64_t offset_ = 0;
  uint64_t next_;
  bool has_read_bytes_ = false;
};

// Returns where the records start.
absl::StatusOr<uint64_t> CheckFirstLine(const std::filesystem::path& path) {
  const std::string name = Printable(path.string());
  std::ifstream file(path, std::ios::binary);
  if (const int error = errno; !file)
    return InputError("cannot read {}: {}", name, std::strerror(error));
  const std::string own_line = FirstLogLine();
  const std::string line = ReadLogBytes(file, own_line.size());
  if (own_line.starts_with(line)) return line.size();
  if (!line.starts_with(kLogMagic))
    return InputError("{} is damaged, or no log of iterations", name);
  return InputError("{} was written by another build of commreplay; run report with that build",
                    name);
}

}  // namespace

IterationLog::~IterationLog() {
  if (file_ >= 0) close(file_);
}

absl::Status IterationLog::Create(const std::filesystem::path& path, const LoggedRun& run,
                                  const LoggedJob& job) {
  path_ = path;
  run_ = run;
  file_ = open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  CR_RETURN_IF_ERROR(Check(file_ >= 0));
  flock(file_, LOCK_EX);
  const absl::Status written = CatchingExceptions([&] {
    CR_RETURN_IF_ERROR(Check(WriteAll(file_, FirstLogLine())));
    CR_RETURN_IF_ERROR(Append(kRunRecord, Encode(run)));
    for (size_t part = 0; part < job.parts; ++part)
      CR_RETURN_IF_ERROR(Append(kJobRecord, job.part(part)));
    return Flush();
  });
  if (!written.ok()) unlink(path.c_str());
  return written;
}

absl::Status IterationLog::Open(const std::filesystem::path& path) {
  path_ = path;
  file_ = open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
  CR_RETURN_IF_ERROR(Check(file_ >= 0));
  // The worker of a program that uses the library may be another program, so the line is not
  // checked.
  std::string first_line;
  std::getline(std::ifstream(path, std::ios::binary), first_line);
  RecordCursor record(path, first_line.size() + 1);
  CR_ASSIGN_OR_RETURN(const bool is_whole, record.Next());
  if (!is_whole || !record.Is(kRunRecord)) return record.Damaged();
  CR_ASSIGN_OR_RETURN(run_, record.Decoded<LoggedRun>());
  return absl::OkStatus();
}

absl::Status IterationLog::AppendTimes(std::string_view times) {
  return Append(kTimesRecord, times);
}

absl::Status IterationLog::AppendEnd(const IterationEnd& end) {
  return Append(kEndRecord, Encode(end));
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

absl::StatusOr<LogReader> LogReader::Open(const std::filesystem::path& path) {
  LogReader log;
  log.path_ = path;
  CR_ASSIGN_OR_RETURN(log.start_, CheckFirstLine(path));
  for (RecordCursor record(path, log.start_);;) {
    CR_ASSIGN_OR_RETURN(const bool is_whole, record.Next());
    if (!is_whole) break;
    if (record.Is(kRunRecord)) {
      CR_ASSIGN_OR_RETURN(log.run_, record.Decoded<LoggedRun>());
    } else if (record.Is(kTimesRecord)) {
      log.offsets_.try_emplace(log.finished_, record.offset());
    } else if (record.Is(kEndRecord)) {
      CR_RETURN_IF_ERROR(record.Bytes().status());
      ++log.finished_;
    } else if (!record.Is(kJobRecord)) {
      CR_ASSIGN_OR_RETURN(log.cause_, record.Bytes());
    }
  }
  log.offsets_.erase(log.finished_);
  return log;
}

absl::Status LogReader::ForEachPartOfJob(
    absl::FunctionRef<absl::Status(std::string_view)> visit) const {
  for (RecordCursor record(path_, start_);;) {
    CR_ASSIGN_OR_RETURN(const bool is_whole, record.Next());
    if (!is_whole || record.Is(kTimesRecord)) return absl::OkStatus();
    if (!record.Is(kJobRecord)) continue;
    CR_ASSIGN_OR_RETURN(const std::string bytes, record.Bytes());
    CR_RETURN_IF_ERROR(visit(bytes));
  }
}

absl::Status LogReader::ForEachEnd(absl::FunctionRef<void(const IterationEnd&)> visit) const {
  RecordCursor record(path_, start_);
  for (int32_t visited = 0; visited < finished_;) {
    CR_ASSIGN_OR_RETURN(const bool is_whole, record.Next());
    if (!is_whole) return record.Damaged();
    if (!record.Is(kEndRecord)) continue;
    CR_ASSIGN_OR_RETURN(const IterationEnd end, record.Decoded<IterationEnd>());
    visit(end);
    ++visited;
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<RankTimings>> LogReader::ReadTimes(uint64_t offset) const {
  std::vector<RankTimings> by_rank(run_.world_size);
  RecordCursor record(path_, offset);
  for (int32_t read = 0; read < run_.world_size;) {
    CR_ASSIGN_OR_RETURN(const bool is_whole, record.Next());
    if (!is_whole || record.Is(kEndRecord)) return record.Damaged();
    if (!record.Is(kTimesRecord)) continue;
    CR_ASSIGN_OR_RETURN(RankTimings own, record.Decoded<RankTimings>());
    const int32_t rank = own.rank.value();
    if (own.iterations.size() != 1 || rank < 0 || rank >= run_.world_size ||
        !by_rank[rank].iterations.empty()) {
      return InputError("{}: it holds times of another run", Printable(path_.string()));
    }
    by_rank[rank] = std::move(own);
    ++read;
  }
  return by_rank;
}

absl::StatusOr<std::vector<PassTimings>> LogReader::ReadIteration(int32_t index) const {
  std::vector<PassTimings> times;
  if (!offsets_.contains(index)) return times;
  CR_ASSIGN_OR_RETURN(std::vector<RankTimings> ranks, ReadTimes(offsets_.at(index)));
  for (RankTimings& rank : ranks) times.push_back(std::move(rank.iterations.front()));
  return times;
}

// They come with the first iteration, and again with the last one that was asked for.
absl::StatusOr<std::vector<RankTimings>> LogReader::ReadCircumstances() const {
  if (offsets_.empty()) return InputError("{} holds no times", Printable(path_.string()));
  auto iteration = offsets_.find(run_.options.iterations - 1);
  if (iteration == offsets_.end()) iteration = offsets_.begin();
  CR_ASSIGN_OR_RETURN(std::vector<RankTimings> ranks, ReadTimes(iteration->second));
  for (RankTimings& rank : ranks) rank.iterations.clear();
  return ranks;
}

absl::StatusOr<std::vector<RankTimings>> LogReader::ReadAll() const {
  CR_ASSIGN_OR_RETURN(std::vector<RankTimings> ranks, ReadCircumstances());
  for (const auto& [index, offset] : offsets_) {
    CR_ASSIGN_OR_RETURN(std::vector<PassTimings> times, ReadIteration(index));
    for (size_t rank = 0; rank < ranks.size(); ++rank)
      ranks[rank].iterations.push_back(std::move(times[rank]));
  }
  return ranks;
}

absl::Status LogLacksTimes(const std::filesystem::path& path) {
  return RunError("the ranks finished, but {} lacks some of their times", Printable(path.string()));
}

}  // namespace commreplay
