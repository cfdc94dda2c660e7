// Variants, changes and libraries in words, as stored sentences and reports both give them.

#include "absl/strings/str_join.h"
#include "replay/backends/registry/registry.h"
#include "replay/result/experiment/tuning.h"
#include "trace_schema/model/text.h"

namespace commreplay {

std::vector<std::string> ShownSettings(const Variant& variant) {
  std::vector<std::string> parts;
  if (!variant.library.empty())
    parts.push_back("library=" + WithoutUrlCredentials(variant.library));
  for (const auto& [name, value] : variant.variables) {
    parts.push_back(name + "=" + ShownValue(name, value));
  }
  if (variant.registration)
    parts.push_back(fmt::format("register={}", Name(*variant.registration)));
  if (parts.empty()) parts.emplace_back("default");
  return parts;
}

std::string DefaultName(const Variant& variant) {
  return Printable(absl::StrJoin(ShownSettings(variant), " "));
}

Variant WithoutSecrets(Variant variant) {
  for (auto& [name, value] : variant.variables) value = ShownValue(name, value);
  return variant;
}

std::string FormatChange(double ratio) { return fmt::format("{:+.1f}%", 100 * (ratio - 1)); }

std::string FormatInterval(const RatioEstimate& estimate) {
  if (!estimate.low || !estimate.high) return "-";
  return FormatChange(*estimate.low) + " to " + FormatChange(*estimate.high);
}

std::string FormatFraction(double fraction) { return fmt::format("{:.4g}%", 100 * fraction); }

std::string DescribeLibrary(const TunedLibrary& library) {
  return DescribeLibrary(library.backend, library.version) +
         (library.on_mocks ? " (a mock, which says nothing of a GPU)" : "");
}

}  // namespace commreplay
