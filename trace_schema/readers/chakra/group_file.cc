#include "trace_schema/readers/chakra/chakra_trace.h"

#include <algorithm>
#include <set>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "trace_schema/model/limits.h"
#include "trace_schema/readers/pytorch/names.h"

namespace commreplay::chakra {
namespace {

bool IsNumberOrHash(std::string_view name) {
  constexpr size_t kHashLength = 40;
  const std::string_view digits = name.size() == kHashLength ? "0123456789abcdef" : "0123456789";
  return !name.empty() && name.find_first_not_of(digits) == std::string_view::npos;
}

// Empty unless `list` holds distinct ranks and nothing else.
std::vector<GlobalRank> MembersOf(JsonView list) {
  std::vector<GlobalRank> members;
  std::set<int64_t> seen;
  list.ForEachElement([&](JsonView item) {
    const std::optional<std::string_view> text = item.AsString();
    const int64_t rank = (text ? pytorch::ParseInteger(*text) : item.AsInt()).value_or(-1);
    if (rank >= 0 && rank < kMaxRanks && seen.insert(rank).second) {
      members.emplace_back(static_cast<int32_t>(rank));
    }
  });
  if (members.size() != list.size()) members.clear();
  return members;
}

class GroupFileReader : public JsonReader {
 public:
  explicit GroupFileReader(bool any_names) : any_names_(any_names) {}

  Handling OnKey(std::string_view key) override {
    // One key that is no group's shows that the file is something else.
    const bool possible =
        keys_++ == groups_.size() && (any_names_ ? !key.empty() : IsNumberOrHash(key));
    return possible ? Handling::kWhole : Handling::kSkip;
  }

  absl::Status OnValue(std::string_view key, JsonView value) override {
    std::vector<GlobalRank> members = MembersOf(value);
    if (members.empty()) return absl::OkStatus();
    const auto size = static_cast<int32_t>(members.size());
    groups_.push_back({.name = std::string(key), .members = std::move(members), .size = size});
    return absl::OkStatus();
  }

  std::unique_ptr<JsonBatch> NewBatch() override { return nullptr; }

  bool Recognised() const override { return keys_ > 0 && keys_ == groups_.size(); }

  absl::StatusOr<std::vector<FileRecord>> Finish() override {
    std::vector<FileRecord> files(1);
    files[0].summary = {.format = std::string(kGroupFileFormat), .role = Role::kGroupTable};
    files[0].record.groups = std::move(groups_);
    return files;
  }

 private:
  const bool any_names_;
  size_t keys_ = 0;
  std::vector<RecordedGroup> groups_;
};

}  // namespace

std::unique_ptr<JsonReader> NewGroupFileReader(std::string_view file_name) {
  std::string name(file_name.substr(file_name.find_last_of("/:") + 1));
  absl::AsciiStrToLower(&name);
  return std::make_unique<GroupFileReader>(name.find("group") != std::string::npos);
}

}  // namespace commreplay::chakra
