#ifndef COMMREPLAY_REPLAY_REPORT_COMPARISON_MARKUP_H_
#define COMMREPLAY_REPLAY_REPORT_COMPARISON_MARKUP_H_

#include <string>
#include <string_view>
#include <vector>

// Text from a trace or a variant stays text in these formats, and on one line.

namespace commreplay {

// For a paragraph, a heading or a table's cell. It can make no link, mention, tag or formula.
std::string MarkdownText(std::string_view text);

// The first row holds the headings. Cells are plain text.
std::string MarkdownTable(const std::vector<std::vector<std::string>>& rows);

// For an element's content or an attribute's value.
std::string XmlText(std::string_view text);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_COMPARISON_MARKUP_H_
