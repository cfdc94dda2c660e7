#include "trace_schema/io/input_files.h"

#include <sys/stat.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "tests/support/files.h"
#include "tests/trace_schema/io/json_recorder.h"
#include "tests/trace_schema/io/packing.h"

namespace commreplay {
namespace {

namespace fs = std::filesystem;
using std::string_literals::operator""s;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Pair;

// Long enough to pass the head, and several of zstd's blocks.
constexpr int kElements = 12000;

std::string LongArray() {
  std::string text = "[";
  for (int64_t id = 0; id < kElements; ++id) {
    text += fmt::format(R"({{"id": {}, "noise": {}}},)", id, id * id * 7919 % 1000003);
  }
  text.back() = ']';
  return text;
}

class InputFilesTest : public ::testing::Test {
 protected:
  // Names below the scratch directory, with a star on those named by the user.
  std::vector<std::string> Find(std::vector<std::string> paths) {
    for (std::string& path : paths) path = scratch_.path() / path;
    const std::vector<InputFile> files = FindInputFiles(paths).value();
    std::vector<std::string> names;
    for (const InputFile& file : files) {
      names.push_back(Relative(file.path) + (file.named_by_user ? "*" : ""));
    }
    return names;
  }

  // Reads every stream of a file into streams_.
  absl::Status ReadPath(const fs::path& path) {
    streams_.clear();
    return ForEachStream({path}, [&](const InputStream& stream) {
      std::string& contents = streams_[Relative(stream.name)];
      contents.resize(1 << 20);
      const FillResult read = Fill(stream.bytes, contents);
      contents.resize(read.size);
      EXPECT_EQ(stream.head, std::string_view(contents).substr(0, kHeadBytes));
      return read.status;
    });
  }
  absl::Status Read(std::string_view bytes) { return ReadPath(scratch_.Write("f", bytes)); }

  // Streams each member that looks like JSON, as a reader of traces would. Keeps the last.
  absl::Status ReadJson(std::string_view bytes, bool salvage) {
    json_ = {};
    return ForEachStream({scratch_.Write("f", bytes)}, [&](const InputStream& stream) {
      if (!stream.head.starts_with('[')) return absl::OkStatus();
      json_ = RecordJson(stream.bytes, {.salvage = salvage});
      return json_.status;
    });
  }

  std::string Relative(const std::string& name) const {
    return name.substr(scratch_.path().native().size() + 1);
  }

  ScratchDirectory scratch_;
  std::map<std::string, std::string> streams_;
  JsonRecording json_;
};

TEST_F(InputFilesTest, ListsEachFileOnceInOrder) {
  for (const char* name : {"job/b", "job/A b.JSON", "job/sub/c", "job/.git/x", "job/.hidden/d",
                           "job/.commreplay-1/x", "other_job/x", "elsewhere/e"}) {
    scratch_.Write(name, "1");
  }
  const fs::path job = scratch_.path() / "job";
  fs::create_symlink("b", job / "b_again");
  fs::create_directory_symlink(".", job / "loop");
  fs::create_directory_symlink("..", job / "up");
  fs::create_directory_symlink("../elsewhere", job / "linked");
  ASSERT_EQ(mkfifo((job / "pipe").c_str(), 0600), 0);
  EXPECT_THAT(Find({"job", "job/sub/../b", "job/sub"}),
              ElementsAre("job/.hidden/d", "job/A b.JSON", "job/b*", "job/linked/e", "job/sub/c"));
}

TEST_F(InputFilesTest, AMissingPathOrADeviceIsAnError) {
  const std::string missing = scratch_.path() / "absent";
  EXPECT_THAT(Message(FindInputFiles({&missing, 1}).status()), HasSubstr(missing + ": No such"));
  const std::string device = "/dev/null";
  EXPECT_THAT(Message(FindInputFiles({&device, 1}).status()), HasSubstr("is a device"));
}

TEST_F(InputFilesTest, BrokenLinksAreListedAndReported) {
  fs::create_symlink("absent", scratch_.path() / "broken");
  fs::create_symlink("cycle", scratch_.path() / "cycle");
  EXPECT_THAT(Find({""}), ElementsAre("broken", "cycle"));
  const absl::Status status = ReadPath(scratch_.path() / "broken");
  EXPECT_TRUE(IsContainerError(status) && IsInputError(status));
  EXPECT_THAT(Message(status), HasSubstr("broken: it cannot be read"));
}

TEST_F(InputFilesTest, ReadsANamedPipe) {
  const fs::path pipe = scratch_.path() / "pipe";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  EXPECT_THAT(Find({"pipe"}), ElementsAre("pipe*"));
  const std::string packed = Zip({{"a", LongArray()}});
  const std::jthread writer([&] { std::ofstream(pipe) << packed; });
  CR_ASSERT_OK(ReadPath(pipe));
  EXPECT_TRUE(streams_["pipe:a"] == LongArray());
}

TEST_F(InputFilesTest, DecodesByContent) {
  const std::string text = LongArray();
  const std::string start = text.substr(0, 1000);
  const std::string rest = text.substr(1000);
  const std::string skippable_frame = "\x50\x2A\x4D\x18\x02\0\0\0ab"s;
  // With an extra field, a name, a comment and a checksum.
  const std::string full_header = "\x1F\x8B\x08\x1E\0\0\0\0\0\x03\x02\0abname\0note\0zz"s;
  int index = 0;
  for (const std::string& bytes :
       {text, "\xEF\xBB\xBF" + text, Gzip(text), Gzip("\xEF\xBB\xBF" + text),
        full_header + Gzip(text).substr(10), Gzip(start) + Gzip("") + Gzip(rest),
        Gzip(text) + std::string(100000, '\0'), Zstd(text),
        skippable_frame + Zstd(start) + Zstd(rest), Gzip(Zstd(text))}) {
    SCOPED_TRACE(index++);
    CR_ASSERT_OK(Read(bytes));
    EXPECT_TRUE(streams_["f"] == text);
  }
}

TEST_F(InputFilesTest, ReadsGzipMembersOfEverySmallSize) {
  std::string text;
  std::string packed;
  for (int size = 0; size < 700; ++size) {
    const std::string piece = std::to_string(size * 7919) + std::string(size % 37, 'x');
    text += piece;
    for (int copy = 0; copy < 4; ++copy) packed += Gzip(copy == 0 ? piece : "");
  }
  CR_ASSERT_OK(Read(packed));
  EXPECT_TRUE(streams_["f"] == text);
}

TEST_F(InputFilesTest, TranscodesUtf16) {
  CR_ASSERT_OK(Read("\xFF\xFE[\0\xE9\0\xAC\x20\x3D\xD8\0\xDE"s));
  EXPECT_EQ(streams_["f"], "[\u00e9\u20ac\U0001F600");
  CR_ASSERT_OK(Read("\xFE\xFF\0[\0]"s));
  EXPECT_EQ(streams_["f"], "[]");
  EXPECT_TRUE(IsCutShort(Read("\xFE\xFF\0[\0"s)));
}

TEST_F(InputFilesTest, VisitsTheMembersOfArchives) {
  const std::vector<Member> members = {{"d/", ""},
                                       {"d/._a", "\0\x05\x16\x07 attributes"s},
                                       {"d/a", "first"},
                                       {"d/.git/HEAD", "ref"},
                                       {"d/b.gz", Gzip("second")},
                                       {"empty", ""},
                                       {"inner", Zip({{"c", "third"}})}};
  for (const std::string& bytes :
       {Tar(members), Gzip(Tar(members)), Zstd(Tar(members)), Zip(members), Gzip(Zip(members))}) {
    CR_ASSERT_OK(Read(bytes));
    EXPECT_THAT(streams_, ElementsAre(Pair("f:d/a", "first"), Pair("f:d/b.gz", "second"),
                                      Pair("f:empty", ""), Pair("f:inner:c", "third")));
  }
}

TEST_F(InputFilesTest, ACutContainerIsAnErrorThatSalvageGetsPast) {
  const std::string text = LongArray();
  int index = 0;
  for (const std::string& bytes : {Gzip(text), Zstd(text), Tar({{"a", text}}), Zip({{"a", text}}),
                                   Gzip(Tar({{"a", Gzip(text)}}))}) {
    SCOPED_TRACE(index++);
    const std::string cut = bytes.substr(0, bytes.size() * 3 / 4);
    const absl::Status refused = ReadJson(cut, false);
    EXPECT_FALSE(IsContainerError(refused));
    EXPECT_THAT(Message(refused),
                AllOf(HasSubstr("cut short"), HasSubstr("at byte"), HasSubstr("--salvage")));

    // An archive goes on to report that its later members are lost.
    const absl::Status salvaged = ReadJson(cut, true);
    EXPECT_TRUE(salvaged.ok() || (IsContainerError(salvaged) && IsCutShort(salvaged))) << salvaged;
    EXPECT_GT(json_.elements.size(), kElements / 2);
    EXPECT_THAT(json_.elements.back(), HasSubstr(fmt::format("id:{} ", json_.elements.size() - 1)));
    EXPECT_THAT(json_.notes, HasSubstr("salvaged"));
  }
}

TEST_F(InputFilesTest, NoCutOfACompressedFileGoesUnnoticed) {
  for (const std::string& bytes : {Gzip("[1, 2, 3]"), Zstd("[1, 2, 3]")}) {
    for (size_t size = 4; size < bytes.size(); ++size) {
      EXPECT_THAT(Message(ReadJson(bytes.substr(0, size), false)), HasSubstr("cut short")) << size;
    }
  }
}

TEST_F(InputFilesTest, NoCutOfAnArchiveLosesAMemberUnnoticed) {
  const std::vector<Member> members = {{"a", "[1]"}, {"b", "[2]"}};
  for (const auto& [bytes, first, step] :
       {std::tuple(Tar(members), 512, 64), std::tuple(Zip(members), 4, 1)}) {
    for (size_t size = first; size < bytes.size(); size += step) {
      const absl::Status status = Read(bytes.substr(0, size));
      EXPECT_TRUE(status.ok() ? streams_["f:b"] == "[2]" : IsCutShort(status)) << size << status;
    }
  }
}

TEST_F(InputFilesTest, CorruptionIsNeverSalvaged) {
  std::string wrong_checksum = Gzip(LongArray());
  wrong_checksum[wrong_checksum.size() - 6] ^= 1;
  std::string wrong_data = Gzip(LongArray());
  wrong_data[wrong_data.size() / 2] ^= 0x10;
  std::string wrong_member = Zip({{"a", LongArray()}});
  wrong_member[wrong_member.size() / 2] ^= 0x10;
  std::string wrong_tar_checksum = Gzip(Tar({{"a", LongArray()}}));
  wrong_tar_checksum[wrong_tar_checksum.size() - 6] ^= 1;
  for (const std::string& bytes :
       {wrong_checksum, wrong_data, wrong_member, wrong_tar_checksum, Gzip("[1]") + "trailing"}) {
    const absl::Status status = ReadJson(bytes, true);
    EXPECT_TRUE(IsInputError(status) && !IsCutShort(status)) << status;
    EXPECT_THAT(Message(status), HasSubstr(" again"));
  }
}

TEST_F(InputFilesTest, ATraceThatIsCorruptNearItsStartIsStillATrace) {
  const std::string invalid_block = Gzip("").substr(0, 10) + "\0\x03\0\xFC\xFF[1,\x07\0\0\0\0"s;
  const absl::Status status = ReadJson(invalid_block, false);
  EXPECT_FALSE(IsContainerError(status));
  EXPECT_THAT(Message(status), HasSubstr("the gzip data is corrupt"));
}

TEST_F(InputFilesTest, SurvivesDataThatMakesTheInflaterMiscountItsInput) {
  const std::string bytes =
      "\x1F\x8B\x08\x08\x83\x30\x10\x85\xB3\xFF\xFF\xFF\xFF\x00\xFA"
      "\xFF\xFF\xCE\x29\xEF\xBB\xBF\x02\x2C\xAF\xDF\xB2\x1F\x89\x34"
      "\x6A\x28\xD4\xA8\xBF\xA8\x77\x37\x11\x19\x31\x10\x0C\x00\x00"s;
  EXPECT_THAT(Message(Read(bytes)), HasSubstr("the gzip data is corrupt"));
}

TEST_F(InputFilesTest, DamageOutsideATraceIsToldApartAndHidesNoOtherMember) {
  const std::string damaged = Gzip("some unrelated log").substr(0, 20);
  const absl::Status status = ReadJson(Tar({{"log.gz", damaged}, {"trace", "[1]"}}), false);
  EXPECT_TRUE(IsContainerError(status));
  EXPECT_THAT(Message(status), HasSubstr("f:log.gz: the gzip data is cut short"));
  EXPECT_THAT(json_.elements, ElementsAre("1"));
}

TEST_F(InputFilesTest, NamesCompressionThatItDoesNotRead) {
  EXPECT_THAT(Message(Read("\xFD\x37zXZ\0\0"s)), HasSubstr("compressed with xz"));
  EXPECT_THAT(Message(Read("BZh91AY&SY")), HasSubstr("compressed with bzip2"));
}

}  // namespace
}  // namespace commreplay
