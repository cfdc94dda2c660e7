#include "replay/report/text/experiment/experiment_text.h"

#include "gtest/gtest.h"
#include "replay/analysis/comparison/comparison.h"
#include "trace_schema/model/note_codes.h"

namespace commreplay {
namespace {

int Occurrences(const std::string& text, std::string_view part) {
  int count = 0;
  for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

TEST(Markup, HostileTextStaysTextInMarkdown) {
  EXPECT_EQ(MarkdownText("all_reduce NCCL_ALGO=Ring 2.28.9"), "all_reduce NCCL_ALGO=Ring 2.28.9");
  EXPECT_EQ(MarkdownText("<b>|`*_[a](b)&$\\"), R"(&lt;b&gt;\|\`\*\_\[a\](b)&amp;\$\\)");
  EXPECT_EQ(MarkdownText("a\n\x1b\xff"), R"(a\\x0a\\x1b\\xff)");
  EXPECT_EQ(MarkdownText("@all #1 a://b www.c"),
            R"(@&#8203;all \#&#8203;1 a:&#8203;//b www.&#8203;c)");
}

TEST(Markup, HostileTextStaysTextInXml) {
  EXPECT_EQ(XmlText("]]><a b=\"&'\">é"), "]]&gt;&lt;a b=&quot;&amp;&apos;&quot;&gt;é");
  EXPECT_EQ(XmlText(std::string("\0\n\xef\xbf\xbf\xed\xa0\x80", 8)),
            R"(\x00\x0a\xef\xbf\xbf\xed\xa0\x80)");
}

TEST(ComparisonReport, GivesEachCandidateItsOutcomeWithWarningsAbove) {
  Regression regression = {.notes = {MakeNote(NoteCode::kNotInterleaved, "An aside."),
                                     MakeNote(NoteCode::kMockLibraries, "Mocks.")}};
  const auto add = [&](const std::string& name, Comparison comparison) {
    AddAnswer("old", name, comparison);
    regression.outcomes.push_back({comparison});
  };
  add("new", {.verdict = Verdict::kSlower, .step = RatioEstimate{1.1, 1.05, 1.2}});
  add("next", {.step = RatioEstimate{.ratio = 1.1}});
  add("bad", {.error = "it hung"});

  EXPECT_EQ(regression.outcomes[0].comparison.answer,
            "new is slower than old by more than 3%: the step changes by +10.0% (95% interval "
            "+5.0% to +20.0%).");
  EXPECT_EQ(Occurrences(JunitOf(regression), R"(tests="3" failures="1" errors="1" skipped="1")"),
            1);
  for (const std::string& text :
       {FormatRegression(regression, Detail::kSummary), MarkdownOf(regression)}) {
    for (const char* once : {"Mocks.", "An aside.", "it hung", "for an interval"})
      EXPECT_EQ(Occurrences(text, once), 1) << text;
    EXPECT_LT(text.find("Mocks."), text.find("+10.0%"));
    EXPECT_GT(text.find("An aside."), text.rfind("+10.0%"));
  }
}

}  // namespace
}  // namespace commreplay
