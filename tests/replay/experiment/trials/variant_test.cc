#include "replay/experiment/trials/variant.h"
#include "tests/support/files.h"

namespace commreplay {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(Variant, RepeatsAddToIt) {
  Variant variant;
  CR_ASSERT_OK(AddToVariant("default", variant));
  EXPECT_EQ(DefaultName(variant), "default");
  for (const char* text : {"NCCL_ALGO=a=b", "register=window", "library=/x", "MY_TOKEN=t"}) {
    CR_ASSERT_OK(AddToVariant(text, variant));
  }
  EXPECT_EQ(DefaultName(variant),
            "library=/x MY_TOKEN=" + Fingerprint("t") + " NCCL_ALGO=a=b register=window");
  for (const char* text : {"", "/path", "=1", "library=", "library=/y", "libary=/x", "A B=1",
                           "register=all", "NCCL_ALGO=Tree"}) {
    EXPECT_TRUE(IsInputError(AddToVariant(text, variant))) << text;
  }
}

// "NAME: SETTINGS" for each variant, or the error.
std::vector<std::string> Read(std::string_view text) {
  const ScratchDirectory folder;
  const auto variants = ReadVariantsFile(folder.Write("v.toml", text));
  if (!variants.ok()) return {Message(variants.status())};
  std::vector<std::string> lines;
  for (const Variant& variant : *variants)
    lines.push_back(variant.name + ": " + DefaultName(variant));
  return lines;
}

TEST(VariantsFile, KeepsItsOrderHoweverItWasSaved) {
  const std::string text =
      "[\"2.9\"] \r\nlibrary = '/a'\r\n\r\n[\"2.10\"]\r\nNCCL_MAX_CTAS = 8\r\nX = true\r\n[a]";
  std::string wide = "\xff\xfe";
  for (const char letter : text) wide += {letter, '\0'};
  for (const std::string& saved : {text, "\xef\xbb\xbf" + text, wide}) {
    EXPECT_THAT(Read(saved),
                ElementsAre("2.9: library=/a", "2.10: NCCL_MAX_CTAS=8 X=1", "a: default"));
  }
}

TEST(VariantsFile, TakesAListAndPathsBesideItself) {
  EXPECT_THAT(Read("[[variant]]\nname = 'b'\nlibrary = 'old/'\n[[variant]]\nenv = {A = 1}\n"),
              ElementsAre(::testing::MatchesRegex("b: library=/.+/old/"), "A=1: A=1"));
}

TEST(VariantsFile, ErrorsGiveTheLine) {
  const std::pair<const char*, const char*> cases[] = {
      {"[a]\nNCCL_ALGO = Ring\n", "v.toml:2: "},
      {"[a]\n\nlibary = '/x'\n", "v.toml:3: \"libary\" is not"},
      {"[2.28.9]\n", "in quotes"},
      {"A = 1\n", "v.toml:1: A belongs to no variant"},
      {"[a]\nA = [1, 2]\n", "v.toml:2: A takes one"},
      {"[a]\n[b]\nname = 'a'\n", "v.toml:2: a second variant"},
      {"# nothing\n", "has no variants"}};
  for (const auto& [text, error] : cases) EXPECT_THAT(Read(text), ElementsAre(HasSubstr(error)));
}

}  // namespace
}  // namespace commreplay
