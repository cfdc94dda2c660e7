#include <sys/resource.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <utility>

#include "tests/support/files.h"
#include "tests/trace_schema/io/json_recorder.h"
#include "tests/trace_schema/io/packing.h"
#include "trace_schema/io/input_files.h"
#include "trace_schema/io/io_limits.h"

namespace commreplay {
namespace {

using std::string_literals::operator""s;
using ::testing::ExitedWithCode;
using ::testing::HasSubstr;

constexpr int64_t kMiB = 1 << 20;
constexpr int64_t kForever = int64_t{1} << 60;

std::string Repeated(std::string_view text, int64_t count) {
  std::string result;
  while (count-- > 0) result += text;
  return result;
}

// `start`, about `size` bytes of copies of `middle`, and `end`, made as they are read.
class RepeatingSource : public ByteSource {
 public:
  RepeatingSource(std::string_view start, std::string_view middle, int64_t size,
                  std::string_view end = "")
      : piece_(start),
        block_(Repeated(middle, 1 + 65536 / middle.size())),
        left_(size),
        end_(end) {}

  absl::StatusOr<size_t> Read(std::span<char> buffer) override {
    if (piece_.empty()) {
      piece_ = left_ > 0 ? std::string_view(block_) : std::exchange(end_, "");
      left_ -= static_cast<int64_t>(block_.size());
    }
    const size_t size = piece_.copy(buffer.data(), buffer.size());
    piece_.remove_prefix(size);
    return size;
  }

 private:
  std::string_view piece_;
  std::string block_;
  int64_t left_;
  std::string_view end_;
};

// Runs in a death test's process: prints the outcome, unless a cap ends the process first. The cap
// on processor time is a guard against a hang, far above what these need.
[[noreturn]] void RunCapped([[maybe_unused]] int64_t memory_bytes,
                            absl::FunctionRef<absl::Status()> work) {
  const rlimit seconds{120, 120};
  setrlimit(RLIMIT_CPU, &seconds);
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
  const rlimit memory{static_cast<rlim_t>(memory_bytes), static_cast<rlim_t>(memory_bytes)};
  setrlimit(RLIMIT_DATA, &memory);
#endif
  std::fputs(work().ToString().c_str(), stderr);
  std::_Exit(0);
}

void ExpectJsonOutcome(RepeatingSource& source, int64_t memory_bytes, const std::string& outcome) {
  EXPECT_EXIT(RunCapped(memory_bytes, [&] { return RecordJson(source, {.salvage = true}).status; }),
              ExitedWithCode(0), outcome);
}

TEST(LimitsTest, NestingIsAcceptedUpToTheLimit) {
  const auto nested = [](int depth) {
    const std::string element = Repeated(R"({"a":)", depth) + "0" + Repeated("}", depth);
    return "[" + element + R"(,{"b":0}])";
  };
  for (const size_t window : {16, 1 << 20}) {
    CR_ASSERT_OK(RecordJson(nested(kMaxJsonDepth), {.window_bytes = window}).status);
    EXPECT_THAT(Message(RecordJson(nested(kMaxJsonDepth + 1), {.window_bytes = window}).status),
                HasSubstr("limit of 256 levels"));
  }
}

TEST(LimitsTest, EndlessNestingIsRefused) {
  RepeatingSource source(R"({"skip": )", "[", kForever);
  ExpectJsonOutcome(source, 64 * kMiB, "limit of 256 levels");
}

TEST(LimitsTest, EndlessValuesAreRefused) {
  for (const auto& [start, middle] :
       {std::pair(R"([{"name": ")", "x"), std::pair("[[", "123456789012345,"), std::pair("[", " "),
        std::pair("[", "1"), std::pair("[]", "\n"), std::pair("[", ",")}) {
    SCOPED_TRACE(start);
    RepeatingSource source(start, middle, kForever);
    ExpectJsonOutcome(source, 512 * kMiB, "larger than the limit of 64 MiB");
  }
}

TEST(LimitsTest, ASkippedValueMayBeLargerThanMemory) {
  const std::string field = R"("key": ")" + std::string(200, 'x') + R"(",)";
  RepeatingSource source(R"({"skip": {)", field, kMaxJsonValueBytes + 8 * kMiB, R"("a": 0}})");
  ExpectJsonOutcome(source, 48 * kMiB, "^OK");
}

TEST(LimitsTest, AStreamedArrayMayBeLargerThanMemory) {
  struct Discarder : JsonVisitor {
    struct Batch : JsonBatch {
      absl::Status Add(JsonView) override { return absl::OkStatus(); }
      absl::Status Commit() override { return absl::OkStatus(); }
    };
    Handling OnKey(std::string_view) override { return Handling::kStream; }
    absl::Status OnValue(std::string_view, JsonView) override { return absl::OkStatus(); }
    std::unique_ptr<JsonBatch> NewBatch() override { return std::make_unique<Batch>(); }
  } visitor;
  // Past 4 GiB, where 32-bit offsets would wrap, and then cut short to show the offset.
  const std::string element = R"({"name": ")" + std::string(1011, 'x') + R"("},)";
  RepeatingSource source("[", element, 4100 * kMiB);
  Notes notes;
  EXPECT_EXIT(RunCapped(64 * kMiB, [&] { return StreamJson(source, {}, visitor, notes); }),
              ExitedWithCode(0), "cut short at byte 4299[0-9]{6},");
}

TEST(LimitsTest, SearchesForTheEndsOfRawStringsAreNotQuadratic) {
  // Each name has an unpaired quote, so each search runs as far as it may.
  RepeatingSource source("[{", R"("k": "a"[b", )", 16 * kMiB, "}]");
  ExpectJsonOutcome(source, 512 * kMiB, "^OK");
}

absl::Status DrainFile(const std::string& path) {
  return ForEachStream({path}, [](const InputStream& stream) { return Drain(stream.bytes); });
}

TEST(LimitsTest, CompressionBombsAreRefused) {
  const ScratchDirectory scratch;
  const std::string block = Zstd(std::string(16 * kMiB, ' '));
  const std::string one_stream = scratch.Write("a", Repeated(block, 1000));
  const std::string many_members =
      scratch.Write("b", Gzip(Tar(std::vector<Member>(1000, {"m", block}))));
  for (const std::string& path : {one_stream, many_members}) {
    EXPECT_EXIT(RunCapped(128 * kMiB, [&] { return DrainFile(path); }), ExitedWithCode(0),
                "unpacks to more than the limit");
  }
}

TEST(LimitsTest, MembersThatNobodyReadsCountToo) {
  const ScratchDirectory scratch;
  const std::string zip = Zip({{"m", std::string(16 * kMiB, ' ')}});
  const std::string member = zip.substr(0, zip.rfind("PK\x01\x02"));
  const std::string path = scratch.Write("a", Gzip(Repeated(member, 200) + zip));
  const auto ignore = [](const InputStream&) { return absl::OkStatus(); };
  EXPECT_EXIT(RunCapped(128 * kMiB, [&] { return ForEachStream({path}, ignore); }),
              ExitedWithCode(0), "unpacks to more than the limit");
}

TEST(LimitsTest, AZstdFrameCannotAskForAHugeWindow) {
  const ScratchDirectory scratch;
  const std::string frame_with_2_gib_window = "\x28\xB5\x2F\xFD\x00\xA8\x01\x00\x00"s;
  EXPECT_THAT(Message(DrainFile(scratch.Write("a", frame_with_2_gib_window))),
              HasSubstr("limit of 128 MiB"));
}

TEST(LimitsTest, LayersAreAcceptedUpToTheLimit) {
  const ScratchDirectory scratch;
  std::string bytes = "[]";
  for (int layer = 0; layer < kMaxContainerLayers; ++layer) {
    bytes = layer % 2 == 0 ? Gzip(bytes) : Zip({{"m", bytes}});
  }
  CR_ASSERT_OK(DrainFile(scratch.Write("a", bytes)));
  EXPECT_THAT(Message(DrainFile(scratch.Write("b", Gzip(bytes)))), HasSubstr("limit of 6 layers"));
}

}  // namespace
}  // namespace commreplay
