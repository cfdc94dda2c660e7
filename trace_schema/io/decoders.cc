#include "trace_schema/io/byte_source.h"

#include <isa-l/igzip_lib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <iconv.h>
#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <new>
#include <string>
#include <string_view>

#include "trace_schema/io/io_limits.h"
#include "trace_schema/model/status.h"

namespace commreplay {
namespace {

// The unread part of a block of another source.
class InputBlock {
 public:
  explicit InputBlock(ByteSource& source) : source_(source) {}

  // Reads more if fewer than `wanted` bytes are left. False if there still are fewer.
  bool Want(size_t wanted) {
    if (rest_.size() < wanted && !ended_) {
      if (!rest_.empty()) std::memmove(storage_.get(), rest_.data(), rest_.size());
      const FillResult read = Fill(source_, {storage_.get() + rest_.size(), kBytes - rest_.size()});
      rest_ = {storage_.get(), rest_.size() + read.size};
      ended_ = rest_.size() < kBytes;
      status_ = read.status;
    }
    return rest_.size() >= wanted;
  }

  std::string_view rest() const { return rest_; }
  void Consume(size_t size) {
    rest_.remove_prefix(size);
    offset_ += static_cast<int64_t>(size);
  }
  // Passes over the padding that tapes and block devices add. False if nothing follows it.
  bool SkipZeros() {
    while (Want(1) && rest_.front() == 0) {
      Consume(std::min(rest_.find_first_not_of('\0'), rest_.size()));
    }
    return !rest_.empty();
  }

  // How the source ended, once Want has returned false.
  const absl::Status& status() const { return status_; }

  absl::Status CutShortError(std::string_view format) const {
    if (!status_.ok()) return status_;
    return MarkCutShort(InputError("the {} data is cut short after {} bytes", format,
                                   offset_ + static_cast<int64_t>(rest_.size())));
  }

 private:
  static constexpr size_t kBytes = size_t{64} << 10;

  ByteSource& source_;
  std::unique_ptr<char[]> storage_ = std::make_unique_for_overwrite<char[]>(kBytes);
  std::string_view rest_;
  int64_t offset_ = 0;
  bool ended_ = false;
  absl::Status status_;
};

// Drives a library's decompressor over a series of members.
class Decompressor : public ByteSource {
 public:
  Decompressor(ByteSource& compressed, std::string_view format)
      : input_(compressed), format_(format) {}

  absl::StatusOr<size_t> Read(std::span<char> buffer) final {
    while (status_.ok() && !buffer.empty()) {
      if (!in_member_) {
        if (!input_.SkipZeros()) {
          CR_RETURN_IF_ERROR(input_.status());
          return 0;
        }
        status_ = StartMember();
        in_member_ = true;
        continue;
      }
      input_.Want(1);
      const Step step = Decompress(input_.rest(), buffer);
      input_.Consume(step.consumed);
      in_member_ = !step.member_ended;
      status_ = step.status;
      if (step.produced > 0) return step.produced;
      if (status_.ok() && in_member_ && step.consumed == 0) {
        status_ = input_.rest().empty() ? CutShortError() : CorruptError("it cannot be decoded");
      }
    }
    CR_RETURN_IF_ERROR(status_);
    return 0;
  }

 protected:
  struct Step {
    size_t consumed = 0;
    size_t produced = 0;
    bool member_ended = false;
    absl::Status status;
  };

  virtual absl::Status StartMember() = 0;
  virtual Step Decompress(std::string_view input, std::span<char> output) = 0;

  InputBlock& input() { return input_; }
  absl::Status CutShortError() const { return input_.CutShortError(format_); }
  absl::Status CorruptError(std::string_view cause) const {
    return InputError("the {} data is corrupt ({}); copy the file again", format_, cause);
  }

 private:
  InputBlock input_;
  std::string_view format_;
  bool in_member_ = false;
  absl::Status status_;
};

class GzipSource final : public Decompressor {
 public:
  explicit GzipSource(ByteSource& compressed) : Decompressor(compressed, "gzip") {}

 private:
  absl::Status StartMember() override {
    CR_RETURN_IF_ERROR(SkipHeader());
    isal_inflate_init(&state_);
    state_.crc_flag = ISAL_GZIP_NO_HDR_VER;
    return absl::OkStatus();
  }

  // RFC 1952. Read here so that a header may span blocks of input, and faults are told apart.
  absl::Status SkipHeader() {
    constexpr std::string_view kMagic = "\x1F\x8B\x08";
    constexpr size_t kFixedBytes = 10;
    constexpr int kHasChecksum = 2, kHasExtra = 4, kHasName = 8, kHasComment = 16;
    const bool whole = input().Want(kFixedBytes);
    if (!kMagic.starts_with(input().rest().substr(0, kMagic.size()))) {
      return CorruptError("what follows is not gzip");
    }
    if (!whole) return CutShortError();
    const int flags = input().rest()[3];
    input().Consume(kFixedBytes);
    if (flags & kHasExtra) {
      if (!input().Want(2)) return CutShortError();
      const size_t size =
          static_cast<uint8_t>(input().rest()[0]) | static_cast<uint8_t>(input().rest()[1]) << 8;
      input().Consume(2);
      CR_RETURN_IF_ERROR(Skip(size));
    }
    if (flags & kHasName) CR_RETURN_IF_ERROR(SkipString());
    if (flags & kHasComment) CR_RETURN_IF_ERROR(SkipString());
    return Skip(flags & kHasChecksum ? 2 : 0);
  }

  absl::Status Skip(size_t size) {
    if (!input().Want(size)) return CutShortError();
    input().Consume(size);
    return absl::OkStatus();
  }

  absl::Status SkipString() {
    while (input().Want(1) && input().rest().front() != 0) input().Consume(1);
    return Skip(1);
  }

  Step Decompress(std::string_view input, std::span<char> output) override {
    const auto room = static_cast<uint32_t>(std::min<size_t>(output.size(), size_t{1} << 30));
    // The library does not write to its input, but does not say so in its types.
    state_.next_in = reinterpret_cast<uint8_t*>(const_cast<char*>(input.data()));
    state_.avail_in = static_cast<uint32_t>(input.size());
    state_.next_out = reinterpret_cast<uint8_t*>(output.data());
    state_.avail_out = room;
    const int result = isal_inflate(&state_);
    const size_t produced = room - std::min(state_.avail_out, room);
    // On corrupt data the library's count of the input left may have wrapped round.
    if (result != ISAL_DECOMP_OK || state_.avail_in > input.size()) {
      return {.produced = produced,
              .status = CorruptError(result == ISAL_INCORRECT_CHECKSUM ? "a checksum is wrong"
                                                                       : "it cannot be decoded")};
    }
    return {input.size() - state_.avail_in, produced, state_.block_state == ISAL_BLOCK_FINISH};
  }

  inflate_state state_;
};

class ZstdSource final : public Decompressor {
 public:
  explicit ZstdSource(ByteSource& compressed) : Decompressor(compressed, "zstd") {}

 private:
  absl::Status StartMember() override {
    if (!context_) throw std::bad_alloc();
    ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax, kMaxZstdWindowLog);
    return absl::OkStatus();
  }

  Step Decompress(std::string_view input, std::span<char> output) override {
    ZSTD_inBuffer in{input.data(), input.size(), 0};
    ZSTD_outBuffer out{output.data(), output.size(), 0};
    const size_t result = ZSTD_decompressStream(context_.get(), &out, &in);
    if (!ZSTD_isError(result)) return {in.pos, out.pos, result == 0};
    if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation) throw std::bad_alloc();
    if (ZSTD_getErrorCode(result) == ZSTD_error_frameParameter_windowTooLarge) {
      return {.status = InputError("the zstd data needs a window above the limit of {} MiB; "
                                   "compress it again without --long",
                                   (1 << kMaxZstdWindowLog) >> 20)};
    }
    return {.produced = out.pos, .status = CorruptError(ZSTD_getErrorName(result))};
  }

  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

class Utf16Source final : public ByteSource {
 public:
  explicit Utf16Source(ByteSource& text) : input_(text) {}
  ~Utf16Source() override { iconv_close(converter_); }

  absl::StatusOr<size_t> Read(std::span<char> buffer) override {
    if (decoded_.empty() && !buffer.empty()) Decode();
    if (decoded_.empty() && !buffer.empty()) {
      if (!input_.rest().empty()) return input_.CutShortError("UTF-16");
      CR_RETURN_IF_ERROR(input_.status());
    }
    const size_t size = decoded_.copy(buffer.data(), buffer.size());
    decoded_.remove_prefix(size);
    return size;
  }

 private:
  void Decode() {
    // A byte-order mark and a surrogate pair.
    input_.Want(6);
    char* from = const_cast<char*>(input_.rest().data());
    size_t unread = input_.rest().size();
    char* to = text_.data();
    size_t room = text_.size() - 1;
    if (iconv(converter_, &from, &unread, &to, &room) == SIZE_MAX && errno == EILSEQ) {
      // A lone surrogate becomes invalid UTF-8, which the reader repairs and notes.
      *to++ = '\xFF';
      unread -= 2;
    }
    input_.Consume(input_.rest().size() - unread);
    decoded_ = std::string_view(text_.data(), to);
  }

  InputBlock input_;
  iconv_t converter_ = iconv_open("UTF-8", "UTF-16");
  std::array<char, 1 << 16> text_;
  std::string_view decoded_;
};

}  // namespace

std::unique_ptr<ByteSource> DecodeGzip(ByteSource& compressed) {
  return std::make_unique<GzipSource>(compressed);
}

std::unique_ptr<ByteSource> DecodeZstd(ByteSource& compressed) {
  return std::make_unique<ZstdSource>(compressed);
}

std::unique_ptr<ByteSource> DecodeUtf16(ByteSource& text) {
  return std::make_unique<Utf16Source>(text);
}

}  // namespace commreplay
