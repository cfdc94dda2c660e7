#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>
#include <system_error>

#include "absl/strings/cord.h"
#include "trace_schema/io/archive_reader.h"
#include "trace_schema/io/byte_source.h"
#include "trace_schema/io/input_files.h"
#include "trace_schema/io/io_limits.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

using std::string_view_literals::operator""sv;

constexpr char kContainerErrorMark[] = "commreplay/container";
constexpr char kUnreadableMark[] = "commreplay/unreadable";
constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";

class FileSource final : public ByteSource {
 public:
  explicit FileSource(const std::string& path)
      : descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    struct stat info{};
    if (descriptor_ < 0 || fstat(descriptor_, &info) != 0) {
      status_ = SystemError();
      return;
    }
    is_regular_ = S_ISREG(info.st_mode);
    if (is_regular_) {
      size_ = info.st_size;
    } else {
      // A named pipe that nobody opens for writing in this time reads as empty, and does not hang.
      constexpr int kWriterWaitMillis = 2000;
      pollfd readable{descriptor_, POLLIN, 0};
      poll(&readable, 1, kWriterWaitMillis);
    }
    fcntl(descriptor_, F_SETFL, 0);
  }
  ~FileSource() override {
    if (descriptor_ >= 0) close(descriptor_);
  }
  FileSource(const FileSource&) = delete;
  FileSource& operator=(const FileSource&) = delete;

  absl::StatusOr<size_t> Read(std::span<char> buffer) override {
    while (true) {
      const ssize_t size = is_regular_ ? pread(descriptor_, buffer.data(), buffer.size(), offset_)
                                       : read(descriptor_, buffer.data(), buffer.size());
      if (size >= 0) {
        offset_ += size;
        return size;
      }
      if (errno != EINTR) return status_ = SystemError();
    }
  }

  // Why it could not be opened or read.
  const absl::Status& status() const { return status_; }
  int descriptor() const { return descriptor_; }
  bool is_regular() const { return is_regular_; }
  // For a pipe, what has come through it so far.
  int64_t known_size() const { return std::max(size_, offset_); }

 private:
  static absl::Status SystemError() {
    return InputError("it cannot be read ({}); check that it exists and that you may read it",
                      std::generic_category().message(errno));
  }

  int descriptor_;
  absl::Status status_;
  bool is_regular_ = false;
  int64_t size_ = 0;
  int64_t offset_ = 0;
};

// Reads the start of a source early, and then serves all of it. An error met meanwhile waits its
// turn, so that a damaged trace is still recognised as a trace.
class PeekedSource final : public ByteSource {
 public:
  explicit PeekedSource(ByteSource& source) : source_(source) {
    FillResult read = Fill(source, {storage_.get(), kStorageBytes});
    unread_ = {storage_.get(), read.size};
    ended_ = read.size < kStorageBytes;
    status_ = std::move(read.status);
    if (unread_.starts_with(kUtf8Mark)) unread_.remove_prefix(kUtf8Mark.size());
    head_ = unread_.substr(0, kHeadBytes);
  }

  absl::StatusOr<size_t> Read(std::span<char> buffer) override {
    if (!unread_.empty()) {
      const size_t size = unread_.copy(buffer.data(), buffer.size());
      unread_.remove_prefix(size);
      return size;
    }
    if (!ended_) return source_.Read(buffer);
    error_delivered_ = true;
    CR_RETURN_IF_ERROR(status_);
    return 0;
  }

  std::string_view head() const { return head_; }
  // An error in the head that no reader got as far as.
  absl::Status undelivered_error() const { return error_delivered_ ? absl::OkStatus() : status_; }

 private:
  static constexpr size_t kStorageBytes = kHeadBytes + kUtf8Mark.size();

  ByteSource& source_;
  std::unique_ptr<char[]> storage_ = std::make_unique_for_overwrite<char[]>(kStorageBytes);
  std::string_view head_;
  std::string_view unread_;
  bool ended_ = false;
  absl::Status status_;
  bool error_delivered_ = false;
};

// Fails once the streams that share `total` have given more than the file can honestly hold.
class LimitedSource final : public ByteSource {
 public:
  LimitedSource(ByteSource& source, const FileSource& file, int64_t& total)
      : source_(source), file_(file), total_(total) {}

  absl::StatusOr<size_t> Read(std::span<char> buffer) override {
    CR_RETURN_IF_ERROR(status());
    CR_ASSIGN_OR_RETURN(const size_t size, source_.Read(buffer));
    total_ += static_cast<int64_t>(size);
    return size;
  }

  absl::Status status() const {
    const int64_t packed = std::min(file_.known_size(), kMaxUnpackedBytes);
    if (total_ <= std::min(kFreeUnpackedBytes + kMaxUnpackedRatio * packed, kMaxUnpackedBytes)) {
      return absl::OkStatus();
    }
    return InputError(
        "it unpacks to more than the limit ({} GiB plus {} times the file's size, and at most {} "
        "GiB); if it really is a trace, unpack it first",
        kFreeUnpackedBytes >> 30, kMaxUnpackedRatio, kMaxUnpackedBytes >> 30);
  }

 private:
  ByteSource& source_;
  const FileSource& file_;
  int64_t& total_;
};

enum class Wrapping { kNone, kGzip, kZstd, kUtf16, kTar, kZip, kXz, kBzip2 };

Wrapping WrappingOf(std::string_view head) {
  constexpr size_t kTarMagicOffset = 257;
  const std::string_view tar_magic = head.substr(std::min(kTarMagicOffset, head.size()));
  // Parallel compressors start with a frame that is to be skipped.
  const bool skippable_zstd_frame =
      head.size() >= 4 && (head[0] & 0xF0) == 0x50 && head.substr(1, 3) == "\x2A\x4D\x18";
  if (head.starts_with("\x1F\x8B")) return Wrapping::kGzip;
  if (head.starts_with("\x28\xB5\x2F\xFD") || skippable_zstd_frame) return Wrapping::kZstd;
  if (head.starts_with("PK\x03\x04")) return Wrapping::kZip;
  if (tar_magic.starts_with("ustar\0"sv) || tar_magic.starts_with("ustar  \0"sv)) {
    return Wrapping::kTar;
  }
  if (head.starts_with("\xFF\xFE") || head.starts_with("\xFE\xFF")) return Wrapping::kUtf16;
  if (head.starts_with("\xFD\x37zXZ\0"sv)) return Wrapping::kXz;
  if (head.starts_with("BZh") && head.size() >= 10 && head.substr(4, 6) == "1AY&SY") {
    return Wrapping::kBzip2;
  }
  return Wrapping::kNone;
}

// The file attributes that macOS packs beside each member.
bool IsAppleDouble(std::string_view head) { return head.starts_with("\0\x05\x16\x07"sv); }

bool IsInIgnoredFolder(std::string_view member) {
  for (size_t slash = member.find('/'); slash != member.npos; slash = member.find('/')) {
    if (IsIgnoredFolder(member.substr(0, slash))) return true;
    member.remove_prefix(slash + 1);
  }
  return false;
}

// Peels the layers off one file. Methods return the visitor's errors. The file's own first error is
// kept for the end, so that one bad member does not hide the others.
class Unpacker {
 public:
  Unpacker(const std::string& path, absl::FunctionRef<absl::Status(const InputStream&)> visit)
      : path_(path), file_(path), visit_(visit) {}

  absl::Status Run() {
    if (file_.status().ok()) CR_RETURN_IF_ERROR(Unpack(file_, path_, 0));
    if (file_.status().ok()) return own_error_;
    // Whatever else went wrong follows from this.
    own_error_ = absl::OkStatus();
    Remember(file_.status(), path_);
    own_error_.SetPayload(kUnreadableMark, absl::Cord());
    return own_error_;
  }

 private:
  void Remember(const absl::Status& error, const std::string& name) {
    if (error.ok() || !own_error_.ok()) return;
    own_error_ = InContext(error, Printable(name));
    if (IsCutShort(error)) {
      own_error_ = MarkCutShort(InputError(
          "{}; copy it again, since --salvage keeps only what comes before", Message(own_error_)));
    }
    own_error_.SetPayload(kContainerErrorMark, absl::Cord());
  }

  // `layers` is the number of wrappings already taken off `source`.
  absl::Status Unpack(ByteSource& source, const std::string& name, int layers) {
    PeekedSource bytes(source);
    // It would pass for an empty file.
    if (bytes.head().empty() && !file_.status().ok()) return absl::OkStatus();
    const Wrapping wrapping = WrappingOf(bytes.head());
    if (wrapping == Wrapping::kNone) {
      if (layers > 0 && IsAppleDouble(bytes.head())) return absl::OkStatus();
      CR_RETURN_IF_ERROR(visit_({name, bytes.head(), bytes}));
      Remember(bytes.undelivered_error(), name);
    } else if (layers == kMaxContainerLayers) {
      Remember(InputError("it has more than the limit of {} layers of compression and archives; "
                          "unpack it first",
                          kMaxContainerLayers),
               name);
    } else if (wrapping == Wrapping::kXz || wrapping == Wrapping::kBzip2) {
      Remember(InputError("it is compressed with {}; decompress it, or use gzip or zstd",
                          wrapping == Wrapping::kXz ? "xz" : "bzip2"),
               name);
    } else if (wrapping == Wrapping::kTar || wrapping == Wrapping::kZip) {
      std::unique_ptr<ArchiveReader> archive;
      if (wrapping == Wrapping::kZip && layers == 0 && file_.is_regular()) {
        archive = ReadIndexedZip(file_.descriptor());
      }
      if (!archive) archive = ReadArchive(bytes);
      return UnpackMembers(*archive, name, layers);
    } else {
      const std::unique_ptr<ByteSource> decoded = wrapping == Wrapping::kGzip ? DecodeGzip(bytes)
                                                  : wrapping == Wrapping::kZstd
                                                      ? DecodeZstd(bytes)
                                                      : DecodeUtf16(bytes);
      LimitedSource limited(*decoded, file_, unpacked_bytes_[layers]);
      return Unpack(limited, name, layers + 1);
    }
    return absl::OkStatus();
  }

  absl::Status UnpackMembers(ArchiveReader& archive, const std::string& name, int layers) {
    LimitedSource limited(archive, file_, unpacked_bytes_[layers]);
    while (limited.status().ok()) {
      const absl::StatusOr<std::optional<std::string>> member = archive.NextMember();
      Remember(member.status(), name);
      if (!member.ok() || !*member) break;
      if (!IsInIgnoredFolder(**member)) {
        CR_RETURN_IF_ERROR(Unpack(limited, name + ":" + Printable(**member), layers + 1));
      }
      // What nobody read must count against the limit too. Damage in it matters only if it hides
      // later members, and then NextMember says so.
      if (!archive.is_indexed()) Drain(limited).IgnoreError();
    }
    Remember(limited.status(), name);
    return absl::OkStatus();
  }

  const std::string& path_;
  FileSource file_;
  absl::FunctionRef<absl::Status(const InputStream&)> visit_;
  // What has come out of each layer.
  std::array<int64_t, kMaxContainerLayers> unpacked_bytes_{};
  absl::Status own_error_;
};

}  // namespace

absl::Status ForEachStream(const InputFile& file,
                           absl::FunctionRef<absl::Status(const InputStream&)> visit) {
  return Unpacker(file.path, visit).Run();
}

bool IsUnreadable(const absl::Status& status) {
  return status.GetPayload(kUnreadableMark).has_value();
}

bool IsContainerError(const absl::Status& status) {
  return status.GetPayload(kContainerErrorMark).has_value();
}

}  // namespace commreplay
