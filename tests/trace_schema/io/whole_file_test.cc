#include "trace_schema/io/whole_file.h"

#include <string>

#include "tests/support/files.h"

namespace commreplay {
namespace {

using namespace std::string_literals;

TEST(WholeFile, TextReadsTheSameHoweverItWasSaved) {
  const ScratchDirectory folder;
  for (const std::string& saved : {"a=\xC3\xA9"s,
                                   "\xEF\xBB\xBF"
                                   "a=\xC3\xA9"s,
                                   "\xFF\xFE"
                                   "a\0=\0\xE9\0"s,
                                   "\xFE\xFF\0a\0=\0\xE9"s}) {
    const std::filesystem::path path = folder.Write("text", saved);
    EXPECT_EQ(ReadTextFile(path, 100).value_or(""), "a=\xC3\xA9");
    EXPECT_EQ(ReadFile(path, 100).value_or(""), saved);
  }
}

TEST(WholeFile, WhatCannotBeReadIsBadInputAndIsNamed) {
  const ScratchDirectory folder;
  for (const std::filesystem::path& path :
       {folder.Write("long", "12345"), folder.path() / "absent", folder.path()}) {
    for (const absl::Status& error : {ReadFile(path, 4).status(), ReadTextFile(path, 4).status()}) {
      EXPECT_TRUE(IsInputError(error)) << path;
      EXPECT_THAT(Message(error), testing::HasSubstr(path.string()));
    }
  }
  EXPECT_FALSE(ReadFile("/dev/zero", 1000).ok());
}

}  // namespace
}  // namespace commreplay
