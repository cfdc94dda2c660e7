#ifndef COMMREPLAY_REPLAY_REPORT_HTML_PAGE_TEMPLATE_H_
#define COMMREPLAY_REPLAY_REPORT_HTML_PAGE_TEMPLATE_H_

#include <string_view>

namespace commreplay {

// assets/page.html with its styles and scripts, embedded by cmake/EmbedPage.cmake. The first
// "@DATA@" in it stands for the report's data.
std::string_view PageTemplate();

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_HTML_PAGE_TEMPLATE_H_
