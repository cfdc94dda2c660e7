#include "trace_schema/io/archive_reader.h"

#include <archive.h>
#include <archive_entry.h>
#include <unistd.h>

#include <cerrno>
#include <clocale>
#include <new>
#include <vector>

#include "absl/strings/ascii.h"
#include "trace_schema/model/status.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

constexpr size_t kBlockBytes = size_t{64} << 10;
constexpr int64_t kTarRecordBytes = 512;

// libarchive converts names to the thread's locale, and drops those that do not fit it.
class ScopedUtf8Locale {
 public:
  ScopedUtf8Locale() {
    static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    previous_ = uselocale(utf8);
  }
  ~ScopedUtf8Locale() { uselocale(previous_); }
  ScopedUtf8Locale(const ScopedUtf8Locale&) = delete;
  ScopedUtf8Locale& operator=(const ScopedUtf8Locale&) = delete;

 private:
  locale_t previous_;
};

class LibarchiveReader final : public ArchiveReader {
 public:
  LibarchiveReader() {
    if (!archive_) throw std::bad_alloc();
  }

  void Open(ByteSource& bytes) {
    source_ = &bytes;
    block_.resize(kBlockBytes);
    archive_read_support_format_tar(archive_.get());
    archive_read_support_format_zip_streamable(archive_.get());
    if (archive_read_open(archive_.get(), this, nullptr, ReadBlock, nullptr) != ARCHIVE_OK) {
      broken_ = Error();
    }
  }

  bool OpenIndexedZip(int descriptor) {
    archive_read_support_format_zip_seekable(archive_.get());
    return lseek(descriptor, 0, SEEK_SET) == 0 &&
           archive_read_open_fd(archive_.get(), descriptor, kBlockBytes) == ARCHIVE_OK;
  }

  absl::StatusOr<std::optional<std::string>> NextMember() override {
    const ScopedUtf8Locale locale;
    member_status_ = absl::OkStatus();
    while (broken_.ok()) {
      archive_entry* entry = nullptr;
      const int result = archive_read_next_header(archive_.get(), &entry);
      if (result == ARCHIVE_EOF) {
        CR_RETURN_IF_ERROR(CheckEnd());
        return std::nullopt;
      }
      if (result != ARCHIVE_OK && result != ARCHIVE_WARN) {
        broken_ = Error();
      } else if (archive_entry_filetype(entry) == AE_IFREG && !archive_entry_hardlink(entry)) {
        const char* name = archive_entry_pathname(entry);
        encrypted_ = archive_entry_is_data_encrypted(entry) != 0;
        rest_ = {};
        member_offset_ = 0;
        return name != nullptr ? name : "(unnamed)";
      }
    }
    return broken_;
  }

  bool is_indexed() const override { return source_ == nullptr; }

  // By blocks, since archive_read_data drops what it has copied when it then meets an error.
  absl::StatusOr<size_t> Read(std::span<char> buffer) override {
    if (encrypted_) return InputError("it is encrypted; unpack the archive first");
    while (rest_.empty()) {
      CR_RETURN_IF_ERROR(member_status_);
      const void* data = nullptr;
      size_t size = 0;
      la_int64_t offset = 0;
      const int result = archive_read_data_block(archive_.get(), &data, &size, &offset);
      if (result == ARCHIVE_EOF) return 0;
      if (result != ARCHIVE_OK) {
        member_status_ = Error();
        if (result == ARCHIVE_FATAL) broken_ = member_status_;
      } else if (size > 0 && offset != member_offset_) {
        member_status_ = InputError("it is stored as a sparse file; unpack the archive first");
      } else {
        rest_ = {static_cast<const char*>(data), size};
        member_offset_ += static_cast<int64_t>(size);
      }
    }
    const size_t size = rest_.copy(buffer.data(), buffer.size());
    rest_.remove_prefix(size);
    return size;
  }

 private:
  static la_ssize_t ReadBlock(archive*, void* self, const void** block) {
    auto& reader = *static_cast<LibarchiveReader*>(self);
    *block = reader.block_.data();
    const absl::StatusOr<size_t> size = reader.source_->Read(reader.block_);
    // An error is passed on as the end, so that libarchive still hands out what it holds.
    reader.source_status_.Update(size.status());
    reader.source_ended_ = size.value_or(0) == 0;
    reader.source_bytes_ += static_cast<int64_t>(size.value_or(0));
    return static_cast<la_ssize_t>(size.value_or(0));
  }

  absl::Status CutShortError() const {
    return MarkCutShort(InputError("the archive is cut short after {} bytes", source_bytes_));
  }

  absl::Status Error() const {
    CR_RETURN_IF_ERROR(source_status_);
    if (archive_errno(archive_.get()) == ENOMEM) throw std::bad_alloc();
    const char* text = archive_error_string(archive_.get());
    const std::string cause = text != nullptr ? text : "";
    // libarchive has no code for this, and looks ahead, so the end alone does not show it.
    const std::string lower = absl::AsciiStrToLower(cause);
    const bool ran_out = cause.empty() || lower.find("truncated") != lower.npos ||
                         lower.find("unrecognized") != lower.npos ||
                         lower.find("decompression failed (-5)") != lower.npos ||
                         // From 3.8 on, for a zip that ends before a member's checksum.
                         lower.ends_with("should be 0x0");
    if (source_ended_ && ran_out) return CutShortError();
    return InputError("the archive is damaged ({}); copy or pack it again", Printable(cause));
  }

  absl::Status CheckEnd() {
    if (is_indexed()) return absl::OkStatus();
    CR_RETURN_IF_ERROR(source_status_);
    // libarchive accepts a tar that stops between members, without the record that ends it.
    const int64_t end_bytes =
        archive_filter_bytes(archive_.get(), 0) - archive_read_header_position(archive_.get());
    if ((archive_format(archive_.get()) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_TAR &&
        end_bytes < kTarRecordBytes) {
      return CutShortError();
    }
    return Drain(*source_);
  }

  ByteSource* source_ = nullptr;
  std::vector<char> block_;
  absl::Status source_status_;
  int64_t source_bytes_ = 0;
  bool source_ended_ = false;

  std::unique_ptr<archive, decltype(&archive_read_free)> archive_{archive_read_new(),
                                                                  archive_read_free};
  // An error after which no further member can be reached.
  absl::Status broken_;

  absl::Status member_status_;
  bool encrypted_ = false;
  int64_t member_offset_ = 0;
  std::string_view rest_;
};

}  // namespace

std::unique_ptr<ArchiveReader> ReadArchive(ByteSource& bytes) {
  auto reader = std::make_unique<LibarchiveReader>();
  reader->Open(bytes);
  return reader;
}

std::unique_ptr<ArchiveReader> ReadIndexedZip(int descriptor) {
  auto reader = std::make_unique<LibarchiveReader>();
  if (!reader->OpenIndexedZip(descriptor)) return nullptr;
  return reader;
}

}  // namespace commreplay
