#ifndef COMMREPLAY_REPLAY_REPORT_DOCUMENT_TEXT_H_
#define COMMREPLAY_REPLAY_REPORT_DOCUMENT_TEXT_H_

#include <functional>
#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "replay/report/json_parts.h"

// A document as text: one line for each key, and for each element of a list of objects. That is
// readable and searchable, without a line for each raw sample. It also lets a long list be written
// and read one element at a time, where a tree of it would take many times the text's memory.

namespace commreplay {

class DocumentWriter {
 public:
  // Starts with the keys of `opening`, of which there must be one at least.
  explicit DocumentWriter(const Json& opening);

  // `convert` makes the JSON object of an item.
  template <typename Item, typename Convert>
  void AddList(std::string_view key, const std::vector<Item>& items, Convert convert) {
    AddLines(key, items.size(), [&](size_t index) { return Compact(convert(items[index])); });
  }

  std::string Finish() &&;

 private:
  static std::string Compact(const Json& value);
  void AddKey(std::string_view key);
  void AddLines(std::string_view key, size_t count, absl::FunctionRef<std::string(size_t)> line);

  std::string text_;
};

// The text of each element of a document's list, by the list's key.
using UnparsedLists = std::map<std::string, std::vector<std::string_view>, std::less<>>;

struct SplitDocument {
  // In which each of `lists` is empty.
  Json rest;
  UnparsedLists lists;
};

// These two are only for what a DocumentWriter wrote: a user's file may be laid out otherwise.
bool IsDocumentOf(std::string_view command, std::string_view text);
// Leaves the lists of objects at `keys` in `text`, which must outlive the result.
SplitDocument ParseAllBut(std::initializer_list<std::string_view> keys, std::string_view text);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_REPORT_DOCUMENT_TEXT_H_
