#ifndef COMMREPLAY_REPLAY_REPORT_HTML_STORED_RUN_H_
#define COMMREPLAY_REPLAY_REPORT_HTML_STORED_RUN_H_

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "replay/report/document_text.h"
#include "replay/report/json_parts.h"

// The calls and times of a document of replay or predict, checked and typed for the views.

namespace commreplay {

// The two runs that a page compares. A prediction takes the place of the replay.
enum Side { kRecorded, kReplayed };
inline constexpr std::array<Side, 2> kSides = {kRecorded, kReplayed};

template <typename T>
using BySide = std::array<T, kSides.size()>;

template <typename Convert>
Json ForBothSides(Convert convert) {
  return {{"recorded", convert(kRecorded)}, {"replayed", convert(kReplayed)}};
}

struct StoredGroup {
  // As the tables of the terminal name it.
  std::string label;
  std::string description;
  std::vector<GlobalRank> members;
};

struct StoredFigures {
  CallFigures call;
  std::optional<double> busbw_gbps;
};

// An element of one of a document's lists, as a tree or still as text. The document must outlive
// it.
class StoredEntry {
 public:
  explicit StoredEntry(const Json* tree) : tree_(tree) {}
  explicit StoredEntry(std::string_view text) : text_(text) {}

  Json Read() const;

 private:
  const Json* tree_ = nullptr;
  std::string_view text_;
};

// An entry of `calls` or `classes`.
struct StoredRow {
  StoredEntry entry;
  size_t group = 0;
  std::string kind;
  int64_t bytes = 0;
  int64_t count = 1;
  BySide<std::optional<StoredFigures>> figures;
  // Of the recording, and of the iteration that is shown.
  BySide<std::optional<double>> shown_transfer_us;
};

struct Interval {
  double start_ns = 0;
  double end_ns = 0;
};

// One rank's part in a call.
struct PlacedCall : Interval {
  // Indices into StoredRun::calls and StoredRank::stream_names.
  size_t call = 0;
  size_t stream = 0;
  // Absent if the call has no transfer time.
  std::optional<double> wait_ns;
};

struct StoredRank {
  bool inferred = false;
  std::vector<std::string> stream_names;
  // By start.
  BySide<std::vector<PlacedCall>> calls;
  // Each from the later of its start and the previous one's end.
  BySide<std::vector<Interval>> steps;
};

struct StoredRun {
  // The document's word for kReplayed: "replayed" or "predicted".
  std::string replayed_key;
  // The iteration whose raw times are kept: that with the median step.
  size_t iteration = 0;
  std::vector<StoredGroup> groups;
  std::vector<StoredRow> calls;
  std::vector<StoredRow> classes;
  // By global rank.
  std::vector<StoredRank> ranks;
  // The entries of `ranks`, without their calls and times.
  Json environments = Json::array();
};

// Like a view, it also throws on a damaged document.
absl::StatusOr<StoredRun> ReadStoredRun(const Json& document, const UnparsedLists& lists);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_HTML_STORED_RUN_H_
