
#include <algorithm>

#include "absl/algorithm/container.h"
#include "absl/strings/match.h"
#include "fmt/ranges.h"
#include "replay/backends/nccl/settings/nccl_algorithms.h"
#include "replay/backends/nccl/settings/nccl_checks.h"
#include "trace_schema/model/note_codes.h"

namespace commreplay {
namespace {

using Words = std::vector<std::string>;

// It adds kernels and a collective to NCCL_SYM_KERNEL, whose rules we have seen no source for.
constexpr NcclRelease kUnknownKernels{2, 32, 6};

// NCCL_ALGO, NCCL_PROTO or NCCL_SYM_KERNEL.
struct Choice {
  // Null if it is not set.
  Setting* setting = nullptr;
  Words words;
  NcclSelection selection;

  bool has_value() const { return setting != nullptr && !setting->requested.empty(); }
};

class SelectionCheck {
 public:
  SelectionCheck(const NcclContext& context, VettedSettings& vetted)
      : context_(context),
        vetted_(vetted),
        strict_(context.rules() >= kStrictSelection),
        exclusive_(context.release >= kExclusiveSelection &&
                   context.gpu.vendor == GpuVendor::kNvidia),
        algorithms_(Read("NCCL_ALGO", NcclAlgorithms(context.rules()))),
        protocols_(Read("NCCL_PROTO", NcclProtocols())),
        kernels_(Read(exclusive_ ? "NCCL_SYM_KERNEL" : "", NcclSymmetricKernels())) {}

  void Run() {
    const bool algorithms_read = CheckWords(algorithms_) && CheckPrefixes(algorithms_);
    const bool protocols_read = CheckWords(protocols_) && CheckPrefixes(protocols_);
    const bool kernels_read = context_.rules() >= kUnknownKernels || CheckWords(kernels_);
    // With a word that it does not know, a strict release gets no further.
    if (strict_ && !(algorithms_read && protocols_read && kernels_read)) return;
    if (context_.kinds) {
      CheckApplies(algorithms_);
      CheckApplies(protocols_);
      CheckEachKindCanRun(*context_.kinds, "the job's");
    } else {
      CheckEachKindCanRun({Kind::kAllReduce, Kind::kAllGather, Kind::kReduceScatter}, "any job's");
    }
    if (!found_stranded_) CheckOthersLeftOut();
    CheckForcedLl128();
  }

 private:
  Choice Read(std::string_view name, Words words) {
    const auto found = std::ranges::find(vetted_.settings, name, &Setting::name);
    Setting* setting = found == vetted_.settings.end() ? nullptr : &*found;
    NcclSelection selection = ParseNcclSelection(setting ? setting->requested : "", words,
                                                 setting ? context_.rules() : kStrictSelection);
    return {setting, std::move(words), std::move(selection)};
  }

  void Add(const Choice& choice, NoteCode code, std::string_view problem, std::string_view remedy,
           bool fatal = false) {
    vetted_.findings.push_back(FindingAbout(*choice.setting, code, problem, remedy));
    vetted_.findings.back().fatal = fatal;
  }

  bool CheckWords(const Choice& choice) {
    if (choice.setting == nullptr) return true;
    const NcclSelection& selection = choice.selection;
    const size_t findings_before = vetted_.findings.size();
    const std::string library = context_.library();
    if (!strict_ && choice.setting->requested.find_first_of(":;") != std::string::npos) {
      Add(choice, NoteCode::kSettingMisread,
          fmt::format("names collectives, which {} does not understand", library),
          "give one list for all collectives, or load NCCL 2.24 or later with --library");
    } else {
      const bool fatal = strict_ && context_.rules_are_exact();
      const std::string_view fate = !strict_ ? "ignores" : fatal ? "refuses" : "may refuse";
      for (const std::string& word : selection.unknown_words) {
        Add(choice, NoteCode::kSettingMisread,
            fmt::format("has the word \"{}\", which {} {}", word, library, fate),
            RemedyForWord(word, choice.words), fatal);
      }
      for (const std::string& word : selection.unknown_collectives) {
        Words collectives;
        for (const auto& entry : selection.allowed) collectives.emplace_back(entry.first);
        Add(choice, NoteCode::kSettingMisread,
            fmt::format("has the collective \"{}\", which {} {}", word, library, fate),
            RemedyForWord(word, collectives), fatal);
      }
      if (selection.lacks_prefix) {
        Add(choice, NoteCode::kSettingMisread,
            fmt::format("has a later entry with no collective, which {} {}", library, fate),
            "put the entry for all collectives first, and use commas within a list", fatal);
      }
    }
    if (vetted_.findings.size() == findings_before) return true;
    if (!strict_) {
      const Words& left = selection.allowed.begin()->second;
      choice.setting->effective = fmt::format("{}", fmt::join(left, ","));
      if (left.empty()) choice.setting->effective.reset();
    }
    return false;
  }

  bool CheckPrefixes(const Choice& choice) {
    if (!strict_ || SelectsByCollective(context_.rules(), context_.gpu.vendor) ||
        choice.setting == nullptr || !absl::StrContains(choice.setting->requested, ":")) {
      return true;
    }
    Add(choice, NoteCode::kSettingMisread,
        "names collectives, which RCCL 2.27 and 2.28 mix up: a list for allreduce goes to reduce",
        "give one list for all collectives");
    return false;
  }

  // The setting that leaves `collective` no algorithm by mentioning it, where NCCL_ALGO names none.
  const Choice* LeftOutBy(std::string_view collective) const {
    if (!exclusive_ || !(algorithms_.has_value() || kernels_.has_value()) ||
        algorithms_.selection.chosen.contains(collective)) {
      return nullptr;
    }
    for (const Choice* choice : {&protocols_, &kernels_}) {
      if (choice->selection.mentioned.contains(collective)) return choice;
    }
    return nullptr;
  }

  bool IsLeftOut(std::string_view collective) const { return LeftOutBy(collective) != nullptr; }

  Words AllLeftOut() const {
    Words collectives;
    for (const auto& [collective, unused] : algorithms_.selection.allowed) {
      if (IsLeftOut(collective) && !HasKernel(collective)) collectives.emplace_back(collective);
    }
    return collectives;
  }

  // The setting that takes algorithms away.
  const Choice& culprit() const {
    return kernels_.has_value() && !algorithms_.has_value() ? kernels_ : algorithms_;
  }

  void CheckApplies(const Choice& choice) {
    if (choice.setting == nullptr || choice.selection.chosen.empty()) return;
    bool has_collectives = false;
    for (const Kind kind : *context_.kinds) {
      const auto collective = NcclCollectiveName(kind);
      if (collective && (choice.selection.chosen.contains(*collective) || IsLeftOut(*collective))) {
        return;
      }
      has_collectives |= collective.has_value();
    }
    choice.setting->effective.reset();
    if (has_collectives) {
      Add(choice, NoteCode::kSettingIneffective,
          "has no effect: the job has no call of the collectives that it names",
          "name one that the job has");
    } else if (context_.kinds->empty()) {
      Add(choice, NoteCode::kSettingIneffective,
          "has no effect: no call of the job moves data between ranks", "leave it out");
    } else {
      Add(choice, NoteCode::kSettingIneffective,
          "has no effect: the job has only sends, receives, all-to-alls, gathers or scatters, "
          "for which NCCL chooses no algorithm or protocol",
          "try NCCL_NCHANNELS_PER_NET_PEER, NCCL_MIN_P2P_NCHANNELS or NCCL_P2P_NET_CHUNKSIZE");
    }
  }

  // The setting that keeps `algorithm` from running on any hardware, if there is one.
  std::optional<std::string> Obstacle(const std::string& algorithm) const {
    const auto value = [&](std::string_view name) {
      const Setting* setting = FindSetting(vetted_.settings, name);
      return setting ? setting->effective : std::nullopt;
    };
    if (algorithm.starts_with("NVLS") && value("NCCL_NVLS_ENABLE") == "0") {
      return "NCCL_NVLS_ENABLE=0 turns it off";
    }
    if (algorithm == "NVLSTree" && context_.host_count == 1 && !value("NCCL_HOSTID")) {
      return "it needs several hosts";
    }
    if (algorithm == "PAT" && value("NCCL_PAT_ENABLE") == "0") {
      return "NCCL_PAT_ENABLE=0 turns it off";
    }
    if (absl::StartsWithIgnoreCase(algorithm, "collnet") &&
        value("NCCL_COLLNET_ENABLE").value_or("0") == "0" &&
        context_.gpu.communicator_settings.empty()) {
      return "it needs NCCL_COLLNET_ENABLE=1";
    }
    return std::nullopt;
  }

  // Why no algorithm and protocol are left for `kind`, if none is.
  std::optional<std::string> WhyStranded(Kind kind, std::string_view collective) const {
    if (const Choice* cause = LeftOutBy(collective)) {
      return fmt::format("{} mentions them, so NCCL_ALGO must too", cause->setting->name);
    }
    const Words usable = NcclAlgorithms(kind, context_.rules());
    std::string why = fmt::format("it can use only {}", fmt::join(usable, ", "));
    for (const std::string& algorithm : algorithms_.selection.allowed.at(collective)) {
      if (!absl::c_linear_search(usable, algorithm)) continue;
      const bool has_protocol =
          std::ranges::any_of(NcclProtocols(algorithm), [&](const std::string& protocol) {
            return absl::c_linear_search(protocols_.selection.allowed.at(collective), protocol);
          });
      const std::optional<std::string> obstacle =
          has_protocol ? Obstacle(algorithm) : "it needs the Simple protocol";
      if (!obstacle) return std::nullopt;
      why = fmt::format("{} is out, as {}", algorithm, *obstacle);
    }
    return why;
  }

  // Whether NCCL_SYM_KERNEL leaves `collective` a kernel, and the run lets NCCL use one.
  bool HasKernel(std::string_view collective) const {
    const auto chosen = kernels_.selection.chosen.find(collective);
    if (chosen == kernels_.selection.chosen.end()) return false;
    const Setting* without_windows = FindSetting(vetted_.settings, "NCCL_SYM_NOWIN_ENABLE");
    if (!has_windows() && (!without_windows || without_windows->effective.value_or("0") == "0")) {
      return false;
    }
    return !kernels_.selection.unknown_words.empty() ||
           std::ranges::any_of(chosen->second, [&](const std::string& kernel) {
             return absl::StartsWithIgnoreCase(kernel, fmt::format("{}_", collective));
           });
  }

  bool has_windows() const { return context_.gpu.registration == Registration::kWindow; }

  // Whether a call that has no algorithm or protocol left is certain to fail.
  bool FailsForSure(Kind kind) const {
    if (!context_.release || context_.gpu.vendor != GpuVendor::kNvidia) return false;
    const Choice* cause = LeftOutBy(*NcclCollectiveName(kind));
    const bool by_kernels = cause == &kernels_ || (cause != nullptr && !algorithms_.has_value());
    if (by_kernels && context_.rules() >= kUnknownKernels) return false;
    if (cause != nullptr && context_.rules() > kNewestKnownNccl) return false;
    if (!has_windows()) return true;
    // With windows, NCCL may use symmetric kernels unless a list has turned them off, and it may
    // give an all-gather to the copy engines.
    const bool may_have_policy = FindSetting(vetted_.settings, "NCCL_CTA_POLICY") != nullptr ||
                                 !context_.gpu.communicator_settings.empty();
    return exclusive_ && (algorithms_.has_value() || kernels_.has_value()) &&
           !(kind == Kind::kAllGather && may_have_policy);
  }

  // "allreduce:Tree" for a bare "Tree", and "allreduce:NVLS,Ring" for "NVLS".
  std::string RemedyForStranded(const Words& stranded) const {
    if (!strict_) return "read the timings of those calls as Ring's";
    if (!algorithms_.has_value()) return "set NCCL_ALGO=Ring as well, or leave it out";
    const std::string& text = algorithms_.setting->requested;
    if (std::ranges::all_of(stranded, [&](const std::string& each) { return IsLeftOut(each); })) {
      return fmt::format("write NCCL_ALGO=\"Ring;{}\"", text);
    }
    Words entries;
    for (const Kind kind : {Kind::kAllReduce, Kind::kAllGather, Kind::kReduceScatter}) {
      const std::string_view collective = *NcclCollectiveName(kind);
      if (WhyStranded(kind, collective)) continue;
      const bool is_general =
          HasGeneralAlgorithm(kind, algorithms_.selection.allowed.at(collective));
      // A list that excludes cannot be added to.
      if (!is_general && text.starts_with('^')) continue;
      entries.push_back(fmt::format("{}:{}{}", collective, text, is_general ? "" : ",Ring"));
    }
    if (entries.empty() || text.find_first_of(":;") != std::string::npos ||
        !SelectsByCollective(context_.rules(), context_.gpu.vendor)) {
      return fmt::format("allow Ring for {}{}", fmt::join(stranded, " and "),
                         AllLeftOut().empty() ? "" : ", and start the value with \"Ring;\"");
    }
    // From 2.31 the other lists would leave the other collectives nothing.
    if (protocols_.has_value() || kernels_.has_value()) entries.insert(entries.begin(), "Ring");
    return fmt::format("write NCCL_ALGO=\"{}\"", fmt::join(entries, ";"));
  }

  void CheckEachKindCanRun(const std::set<Kind>& kinds, std::string_view whose) {
    bool sure = false;
    Words stranded;
    Words reasons;
    for (const Kind kind : kinds) {
      const auto collective = NcclCollectiveName(kind);
      if (!collective || absl::c_linear_search(stranded, *collective) || HasKernel(*collective))
        continue;
      if (protocols_.selection.allowed.at(*collective).empty()) {
        Add(protocols_, NoteCode::kSettingMisread,
            fmt::format("leaves no protocol for {} {} calls", whose, Name(kind)),
            "allow Simple or LL", context_.kinds && FailsForSure(kind));
        return;
      }
      if (const auto why = WhyStranded(kind, *collective)) {
        sure |= FailsForSure(kind);
        stranded.emplace_back(*collective);
        reasons.push_back(fmt::format("{} calls ({})", Name(kind), *why));
      }
    }
    if (stranded.empty()) return;
    found_stranded_ = true;
    // Of a value with no known word, enough has been said.
    if (!culprit().setting->effective) return;
    const std::string_view fate = !strict_ ? "silently runs them on Ring"
                                  : sure   ? "would fail them"
                                           : "is likely to fail them";
    Add(culprit(), strict_ ? NoteCode::kSettingMisread : NoteCode::kSettingNarrowed,
        fmt::format("leaves no algorithm for {} {}, so {} {}", whose, fmt::join(reasons, " and "),
                    context_.library(), fate),
        RemedyForStranded(stranded), strict_ && sure && context_.kinds);
  }

  // A job makes calls outside its recorded steps too, as DDP broadcasts when it starts.
  void CheckOthersLeftOut() {
    const Words left_out = AllLeftOut();
    if (left_out.empty()) return;
    Add(culprit(), NoteCode::kSettingUnsafe,
        fmt::format("leaves no algorithm for {} ({} mentions them), so {} would fail any such call "
                    "that the job makes outside the trace",
                    fmt::join(left_out, ", "), LeftOutBy(left_out.front())->setting->name,
                    context_.library()),
        RemedyForStranded(left_out));
  }

  void CheckForcedLl128() {
    if (protocols_.setting == nullptr || !protocols_.setting->effective) return;
    if (std::ranges::any_of(protocols_.selection.chosen, [](const auto& entry) {
          return absl::c_linear_search(entry.second, "LL128");
        })) {
      Add(protocols_, NoteCode::kSettingUnsafe,
          "turns LL128 on without NCCL's check that the hardware is fit for it, which can corrupt "
          "data",
          "run with --verify, or exclude LL128");
    }
  }

  const NcclContext& context_;
  VettedSettings& vetted_;
  bool strict_;
  // Not assumed of an unknown release, since it would refuse what earlier ones run.
  bool exclusive_;
  bool found_stranded_ = false;
  Choice algorithms_;
  Choice protocols_;
  // Not set unless `exclusive_`.
  Choice kernels_;
};

}  // namespace

void CheckNcclSelection(const NcclContext& context, VettedSettings& vetted) {
  SelectionCheck(context, vetted).Run();
}

}  // namespace commreplay
