#include "trace_schema/readers/pytorch/scopes.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <tuple>
#include <utility>

#include "fmt/format.h"
#include "trace_schema/model/text.h"
#include "trace_schema/readers/pytorch/fsdp.h"

namespace commreplay::pytorch {
namespace {

constexpr size_t kLongestScopeName = 200;
// Python's own limit on recursion is 1,000. A damaged file could nest every event.
constexpr size_t kDeepestScope = 2048;
constexpr std::string_view kModulePrefix = "nn.Module: ";

bool IsInFolder(std::string_view file, std::string_view folder) {
  for (size_t at = file.find(folder); at != std::string_view::npos;
       at = file.find(folder, at + 1)) {
    if (at == 0 || file[at - 1] == '/') return true;
  }
  return false;
}

// What follows the last `mark`, or all of it.
std::string_view AfterLast(std::string_view text, std::string_view mark) {
  const size_t at = text.rfind(mark);
  return at == std::string_view::npos ? text : text.substr(at + mark.size());
}

std::string_view Shortened(std::string_view name) {
  return name.substr(0, CharacterBoundary(name, kLongestScopeName));
}

}  // namespace

uint32_t Scopes::IndexOf(std::string_view name) {
  const auto found = index_of_name_.find(absl::string_view(name.data(), name.size()));
  if (found != index_of_name_.end()) return found->second;
  const auto index = static_cast<uint32_t>(names_.size());
  index_of_name_[names_.emplace_back(name)] = index;
  return index;
}

void Scopes::Add(ScopeSort sort, std::string_view name, ThreadPlace start, int64_t end) {
  scopes_.push_back(Scope{start.at, end, start.thread, IndexOf(Shortened(name)), sort});
}

void Scopes::Append(Scopes&& later) {
  if (scopes_.empty()) return std::swap(*this, later);
  std::vector<uint32_t> indices;
  for (const std::string& name : later.names_) indices.push_back(IndexOf(name));
  for (const Scope& scope : later.scopes_) scopes_.emplace_back(scope).name = indices[scope.name];
}

void Scopes::Shift(int64_t offset) {
  for (Scope& scope : scopes_) {
    scope.start += offset;
    scope.end += offset;
  }
}

void Scopes::EndNoEarlierThan(int64_t end) {
  for (Scope& scope : scopes_) scope.end = std::max(scope.end, end);
}

Surroundings Scopes::Describe(std::span<const Scope> open, OriginPool& pool) const {
  Surroundings around;
  // The innermost annotation or module says most. A node of the backward pass says least.
  const Scope* named = nullptr;
  const Scope* source = nullptr;
  for (const Scope& scope : open) {
    around.in_fsdp_reduction |=
        scope.sort == ScopeSort::kAnnotation && IsFsdpReduction(names_[scope.name]);
    if (scope.sort == ScopeSort::kSource) {
      source = &scope;
    } else if (scope.sort != ScopeSort::kBackward || !named || named->sort == scope.sort) {
      named = &scope;
    }
  }
  std::string text = named ? names_[named->name] : "";
  if (named && named->sort == ScopeSort::kModule) text.erase(0, kModulePrefix.size());
  if (named && named->sort == ScopeSort::kBackward) {
    text = fmt::format("backward ({})", AfterLast(AfterLast(text, ": "), "::"));
  }
  if (source) text += (text.empty() ? "" : " at ") + names_[source->name];
  around.origin = pool.Of(text);
  return around;
}

std::vector<Surroundings> Scopes::Around(std::span<const std::optional<ThreadPlace>> places) && {
  std::ranges::stable_sort(scopes_, {}, [](const Scope& scope) {
    return std::tuple(scope.thread, scope.start, -scope.end);
  });
  std::vector<size_t> order(places.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t index) { return places[index]; });

  std::vector<Surroundings> all(places.size());
  OriginPool pool;
  std::vector<Scope> open;
  auto next = scopes_.begin();
  for (const size_t index : order) {
    if (!places[index]) continue;
    const ThreadPlace place = *places[index];
    const auto is_over = [&](const Scope& scope) {
      return scope.thread != place.thread || scope.end <= place.at;
    };
    std::erase_if(open, is_over);
    for (; next != scopes_.end() && ThreadPlace{next->thread, next->start} <= place; ++next) {
      if (!is_over(*next) && open.size() < kDeepestScope) open.push_back(*next);
    }
    all[index] = Describe(open, pool);
  }
  return all;
}

bool IsSourceOfModel(std::string_view file) {
  constexpr auto kFolders =
      std::to_array<std::string_view>({"torch/", "distributed/", "commreplay_capture/"});
  constexpr auto kFiles = std::to_array<std::string_view>(
      {"contextlib.py", "functools.py", "threading.py", "runpy.py"});
  return file.ends_with(".py") && std::ranges::count(kFiles, AfterLast(file, "/")) == 0 &&
         std::ranges::none_of(kFolders, [&](auto folder) { return IsInFolder(file, folder); });
}

std::optional<ScopeSort> SortOfPythonEvent(std::string_view name) {
  if (name.starts_with(kModulePrefix)) return ScopeSort::kModule;
  const size_t line = name.rfind('(', name.rfind("): "));
  if (line == std::string_view::npos || !IsSourceOfModel(name.substr(0, line))) return std::nullopt;
  return ScopeSort::kSource;
}

std::string DescribeFrame(std::string_view file, int64_t line, std::string_view function) {
  return std::string(
      Shortened(fmt::format("{}({}): {}", AfterLast(file, "-packages/"), line, function)));
}

}  // namespace commreplay::pytorch
