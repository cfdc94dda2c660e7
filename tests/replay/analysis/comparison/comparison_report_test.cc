#include "replay/report/comparison/comparison_report.h"

#include "gtest/gtest.h"
#include "replay/report/comparison/markup.h"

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

TEST(ComparisonReport, SeveralCandidatesEachGetTheirOutcomeAndShareNotes) {
  const Comparison slower{.verdict = Verdict::kSlower,
                          .step = RatioEstimate{1.1, 1.05, 1.2},
                          .notes = {{"environment", "Mocks."}}};
  Comparison unclear = slower;
  unclear.verdict = Verdict::kInconclusive;
  unclear.step = RatioEstimate{.ratio = 1.1};
  const std::vector<NamedComparison> all = {
      {"old", "new", slower}, {"old", "next", unclear}, {"old", "bad", {}, "it hung"}};
  EXPECT_EQ(Answer(all[0]),
            "new is slower than old by more than 3%: the step changes by +10.0% (95% interval "
            "+5.0% to +20.0%).");
  EXPECT_EQ(Occurrences(ComparisonsJunit(all, "suite"),
                        R"(tests="3" failures="1" errors="1" skipped="1")"),
            1);
  for (const std::string& text :
       {FormatComparisons(all, Detail::kSummary), ComparisonsMarkdown(all)}) {
    EXPECT_EQ(Occurrences(text, "Mocks."), 1) << text;
    EXPECT_EQ(Occurrences(text, "it hung"), 1) << text;
    EXPECT_EQ(Occurrences(text, "for an interval"), 1) << text;
  }
}

}  // namespace
}  // namespace commreplay
