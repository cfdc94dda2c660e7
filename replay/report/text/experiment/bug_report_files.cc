#include "replay/report/text/experiment/bug_report_files.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_replace.h"
#include "fmt/ranges.h"
#include "replay/analysis/comparison/slow_launches.h"
#include "replay/analysis/statistics.h"
#include "replay/os/child_process.h"
#include "replay/report/text/environment_text.h"
#include "replay/report/text/experiment/experiment_text.h"
#include "replay/result/experiment/regression.h"
#include "trace_schema/model/text.h"

namespace commreplay {
namespace {

using IssueRows = std::vector<std::vector<std::string>>;

constexpr std::string_view kLaunchesName = "launches.csv";
constexpr size_t kMostIssueRows = 16;

std::string LibraryOf(const Slowdown& slowdown, const ReportedSide& side) {
  return slowdown.library + " " + side.version;
}

std::string ChangeInWords(const std::optional<RatioEstimate>& change, bool by_mean) {
  if (!change) return std::string(kMissing);
  return fmt::format("{}{} ({})", FormatChange(change->ratio), by_mean ? " in the mean" : "",
                     FormatInterval(*change));
}

// A few slow launches move the mean, and not the median.
std::string StepInWords(const ReportedTimes& times) {
  return fmt::format(
      "the step changes by {}: its median over launches goes from {} to {}, and its mean from {} "
      "to {}",
      ChangeInWords(times.change, times.by_mean), FormatTime(Median(times.baseline_us)),
      FormatTime(Median(times.candidate_us)), FormatTime(Mean(times.baseline_us)),
      FormatTime(Mean(times.candidate_us)));
}

std::string RoundsOverThreshold(const ReportedTimes& times, double threshold) {
  const size_t rounds = std::min(times.baseline_us.size(), times.candidate_us.size());
  int64_t slower = 0;
  for (size_t round = 0; round < rounds; ++round)
    slower += times.candidate_us[round] > times.baseline_us[round] * (1 + threshold) ? 1 : 0;
  return fmt::format("the candidate was over {} slower in {} of {}", FormatFraction(threshold),
                     slower, Counted(static_cast<int64_t>(rounds), "round"));
}

// Where slow launches are all of the change, a count of slower rounds would be mostly of noise.
std::string HowOften(const ReportedTimes& times, double threshold) {
  const LaunchModes& modes = times.launches;
  if (modes.baseline.slow + modes.candidate.slow == 0) return RoundsOverThreshold(times, threshold);
  const std::string both =
      fmt::format("{}, and {}", DescribeSlowLaunches("candidate", modes.candidate),
                  DescribeSlowLaunches("baseline", modes.baseline));
  if (!times.by_mean) return RoundsOverThreshold(times, threshold) + "; " + both;
  if (modes.candidate.slow == 0) return both;
  return fmt::format(
      "{}. At that rate, {} of the candidate show a slow one at least 19 times out of 20", both,
      Counted(times.launches_to_see_slow, "run"));
}

std::string HangsAndFailures(std::string_view side, const SideLaunches& launches) {
  const auto share = [&](int64_t count) {
    return count == 0 ? "none" : fmt::format("{} ({})", count, FormatRate(count, launches.tried));
  };
  return fmt::format("Of the {}'s {} launches of the job, {} hung and {} failed in another way.",
                     side, launches.tried, share(launches.hung), share(launches.failed));
}

std::string RunLine(const Slowdown& slowdown, const ReportedSide& side, std::string_view program) {
  std::string line =
      fmt::format("mpirun -n {} --bind-to none{}", slowdown.ranks,
                  side.variables.empty() && side.hidden_differences.empty() ? "" : " env");
  // Without them, the two commands could be alike and show nothing.
  for (const std::string& name : side.hidden_differences)
    line += fmt::format(" {}={}", name, kFillIn);
  for (const auto& [name, value] : side.variables) {
    const bool needs_quotes = value.find_first_of(" ;^") != std::string::npos;
    line += fmt::format(" {}={}", name, needs_quotes ? QuotedForShell(value) : value);
  }
  return fmt::format("{} ./{}", line, program);
}

// For a shell in which CUDA_HOME, BASELINE_NCCL and CANDIDATE_NCCL are set.
std::vector<std::string> ProgramCommands(const Slowdown& slowdown) {
  const auto build = [](std::string_view program, int number, std::string_view prefix) {
    return fmt::format(
        "mpicc -O2 -DCANDIDATE={1} {3} -o {0} -I${2}/include -I$CUDA_HOME/include "
        "${2}/lib/libnccl.so.2 -L$CUDA_HOME/lib64/stubs -lcuda "
        "-Wl,--disable-new-dtags,-rpath,${2}/lib",
        program, number, prefix, kProgramName);
  };
  return {build("baseline", 0, "BASELINE_NCCL"), build("candidate", 1, "CANDIDATE_NCCL"),
          RunLine(slowdown, slowdown.baseline, "baseline"),
          RunLine(slowdown, slowdown.candidate, "candidate")};
}

std::string HowToBuild(const Slowdown& slowdown) {
  const size_t hosts = slowdown.ranks_of_hosts.size();
  return fmt::format(
      "Set BASELINE_NCCL to the folder that holds include/ and lib/ of {}, CANDIDATE_NCCL to that "
      "of "
      "{}, and CUDA_HOME to a Toolkit of 11.4 or later. Each rank takes one GPU{}. Add the options "
      "and variables that your hosts and network need.",
      LibraryOf(slowdown, slowdown.baseline), LibraryOf(slowdown, slowdown.candidate),
      hosts == 0 ? "" : ", and the ranks ran on " + Counted(static_cast<int64_t>(hosts), "host"));
}

// What the commands cannot say.
std::string HiddenDifferences(const Slowdown& slowdown) {
  std::set<std::string> names;
  for (const ReportedSide* side : {&slowdown.baseline, &slowdown.candidate})
    names.insert(side->hidden_differences.begin(), side->hidden_differences.end());
  std::vector<std::string> parts(names.begin(), names.end());
  if (slowdown.unnamed_differences > 0)
    parts.push_back(Counted(slowdown.unnamed_differences, "unnamed variable"));
  if (parts.empty()) return "";
  return fmt::format(
      "The sides also differ in values that may be private, and that this report leaves out: {}.",
      fmt::join(parts, ", "));
}

std::string MockWarning(const Slowdown& slowdown) {
  return slowdown.on_mocks
             ? "This ran on mocks of the GPU's libraries, so no time says anything about a GPU."
             : "";
}

std::string ProgramHeading(const Slowdown& slowdown) {
  const ReportedTimes& times = *slowdown.reproducer;
  std::string text;
  const auto paragraph = [&](const std::string& words) {
    if (!words.empty()) text += Wrapped("", words) + "\n";
  };
  paragraph(
      fmt::format("Written by commreplay {}. It makes {} of a job on {}, as its replay does, and "
                  "prints how long they take. An argument sets the number of iterations.",
                  ProgramVersion(), Counted(times.calls, "call"), Counted(slowdown.ranks, "rank")));
  paragraph(HowToBuild(slowdown));
  text += fmt::format("  {}\n\n", fmt::join(ProgramCommands(slowdown), "\n  "));
  paragraph(HiddenDifferences(slowdown));
  paragraph(fmt::format("An iteration is {}. In commreplay's replay of these calls, {}; {}.",
                        Counted(times.steps, "step"), StepInWords(times),
                        HowOften(times, slowdown.threshold)));
  paragraph(MockWarning(slowdown));
  text += "This program differs from that replay, and has not been timed itself:\n";
  for (const std::string& sentence : slowdown.program_leaves_out) text += Wrapped("- ", sentence);
  return "/*\n * " + absl::StrReplaceAll(absl::StrReplaceAll(text, {{"\n", "\n * "}}) + "/\n",
                                         {{" * \n", " *\n"}, {" * /\n", " */\n"}});
}

std::string SidesTable(const NamedValues& baseline, const NamedValues& candidate,
                       const std::string& title) {
  std::map<std::string, std::vector<std::string>> by_name;
  for (const NamedValues* side : {&baseline, &candidate}) {
    for (const auto& [name, value] : *side) {
      auto& row = by_name.try_emplace(name, 3, std::string(kMissing)).first->second;
      row[0] = name;
      row[side == &baseline ? 1 : 2] = value;
    }
  }
  if (by_name.empty()) return "";
  IssueRows rows = {{title, "Baseline", "Candidate"}};
  for (const auto& [name, row] : by_name) rows.push_back(row);
  return MarkdownTable(rows);
}

std::string CutTable(IssueRows rows) {
  if (rows.size() == 1) return "";
  const size_t cut = rows.size() - std::min(rows.size(), kMostIssueRows + 1);
  rows.resize(rows.size() - cut);
  return MarkdownTable(rows) +
         (cut == 0 ? "" : fmt::format("\nThe table leaves out {} more.\n", cut));
}

std::string ClassesInIssue(const Slowdown& slowdown) {
  IssueRows rows = {{"Call", "Size", "Communicator", "Count", "Baseline", "Candidate", "Change"}};
  if (slowdown.on_gpus) rows[0].insert(rows[0].end(), {"Baseline chose", "Candidate chose"});
  for (const auto& [change, size, hosts] : slowdown.classes) {
    const bool is_timed = change.baseline_us > 0;
    const auto each = [&, count = change.count](double micros) {
      return FormatTime(is_timed ? std::optional(micros / static_cast<double>(count))
                                 : std::nullopt);
    };
    rows.push_back(
        {std::string(Name(change.id.kind)), FormatBytes(change.id.size),
         fmt::format("{} on {}, the first rank {}", Counted(size, "rank"), Counted(hosts, "host"),
                     change.id.first_rank.value()),
         std::to_string(change.count), each(change.baseline_us), each(change.candidate_us),
         change.changed ? FormatChange(change.estimate.ratio)
         : is_timed     ? "not clear"
                        : "-",
         FormatChoices(change.baseline_choices), FormatChoices(change.candidate_choices)});
    rows.back().resize(rows.front().size());
  }
  return CutTable(std::move(rows));
}

std::string LastGood(const Slowdown& slowdown) {
  if (slowdown.last_good) {
    return fmt::format("A bisection found {} {} to be the last good release{}.", slowdown.library,
                       *slowdown.last_good,
                       slowdown.releases_between == 0
                           ? " of those listed"
                           : fmt::format(", but has no verdict on {} between it and the candidate",
                                         Counted(slowdown.releases_between, "release")));
  }
  if (slowdown.baseline.version != slowdown.candidate.version) {
    return fmt::format("The baseline, {}, is good. The releases between the two were not bisected.",
                       LibraryOf(slowdown, slowdown.baseline));
  }
  return slowdown.libraries_differ
             ? "The sides are two builds of one release."
             : "Both sides loaded the same library, and differ in their settings.";
}

std::string ReleasesInIssue(const Slowdown& slowdown) {
  if (slowdown.releases.size() < 2) return "";
  IssueRows rows = {{"Release", "Against the baseline", "Change of the step"}};
  for (const ReportedRelease& each : slowdown.releases)
    rows.push_back(
        {each.version, std::string(Name(each.verdict)), ChangeInWords(each.change, each.by_mean)});
  return MarkdownTable(rows);
}

std::string HostsInIssue(const Slowdown& slowdown) {
  IssueRows rows = {{"Host", "Ranks"}};
  for (const std::vector<GlobalRank>& ranks : slowdown.ranks_of_hosts)
    rows.push_back({fmt::format("host {}", rows.size()), FormatRankList(ranks)});
  return CutTable(std::move(rows));
}

std::string HowToReproduce(const Slowdown& slowdown) {
  if (!slowdown.reproducer) {
    return "There is no reproducer. The figures come from a replay of a job's communication, whose "
           "calls are listed below.";
  }
  const ReportedTimes& times = *slowdown.reproducer;
  const std::string figures =
      fmt::format("In commreplay's replay of them, {}.", StepInWords(times));
  if (!slowdown.program.empty()) {
    return fmt::format(
        "The attached `{}` needs only NCCL, CUDA and MPI. It makes {} and prints their time. {} {}"
        "\n\n```sh\n{}\n```",
        kProgramName, Counted(times.calls, "call"), figures, MarkdownText(HowToBuild(slowdown)),
        fmt::join(ProgramCommands(slowdown), "\n"));
  }
  return fmt::format(
      "The attached `{0}` holds {1}. {2} With each side's library and settings, run:\n\n"
      "```sh\ncommreplay replay {0} --backend {3} --pace {4}\n```",
      kReproducerName, Counted(times.calls, "call"), figures, slowdown.backend, Name(times.pace));
}

std::string Intermittency(const Slowdown& slowdown) {
  std::string text =
      fmt::format("A round is a fresh launch of each side, in random order. On the job, {}.",
                  HowOften(slowdown.job, slowdown.threshold));
  if (slowdown.reproducer)
    text +=
        fmt::format(" On the reproducer, {}.", HowOften(*slowdown.reproducer, slowdown.threshold));
  return text + fmt::format(" {} {} `{}` has the times.",
                            HangsAndFailures("baseline", slowdown.job.launches.baseline),
                            HangsAndFailures("candidate", slowdown.job.launches.candidate),
                            kLaunchesName);
}

std::string LogsInIssue(const std::map<std::string, std::string>& files) {
  std::vector<std::string> names;
  for (const auto& [name, contents] : files) {
    if (name.ends_with(".xml") || name.ends_with(".log")) names.push_back("`" + name + "`");
  }
  if (names.empty()) return "None are attached.";
  return fmt::format(
      "Attached: {}. They come from rank 0 of an untimed launch, which made one communicator of "
      "all "
      "ranks. A topology is what `NCCL_TOPO_DUMP_FILE` gave, with host hashes and GUIDs numbered. "
      "A "
      "log has the lines of `NCCL_DEBUG=INFO` on graphs, channels and tuning.",
      fmt::join(names, ", "));
}

std::string WarningsInIssue(const Slowdown& slowdown) {
  const auto sentence = [](std::string_view where, const std::vector<std::string>& codes) {
    return codes.empty() ? ""
                         : fmt::format("On {}, commreplay warned of `{}`.\n", where,
                                       fmt::join(codes, "`, `"));
  };
  const std::vector<std::string>& baseline = slowdown.baseline.warnings;
  const std::vector<std::string>& candidate = slowdown.candidate.warnings;
  if (baseline == candidate) return sentence("both sides", baseline);
  return sentence("the baseline", baseline) + sentence("the candidate", candidate);
}

std::string IssueTitle(const Slowdown& slowdown) {
  const std::string by = slowdown.job.change
                             ? fmt::format(" by {:.0f}%{}", 100 * (slowdown.job.change->ratio - 1),
                                           slowdown.job.by_mean ? " in the mean" : "")
                             : "";
  const auto slower = std::ranges::find_if(slowdown.classes, [](const ReportedClass& each) {
    return each.change.changed && each.change.estimate.ratio > 1;
  });
  const std::string calls =
      slower == slowdown.classes.end() ? "" : fmt::format(" ({})", Name(slower->change.id.kind));
  const std::string candidate = LibraryOf(slowdown, slowdown.candidate);
  if (slowdown.baseline.version != slowdown.candidate.version) {
    return fmt::format("{} slows a step on {}{} against {}{}", candidate,
                       Counted(slowdown.ranks, "rank"), by, slowdown.baseline.version, calls);
  }
  return fmt::format("{} of {} slows a step on {}{}{}",
                     slowdown.libraries_differ ? "Another build" : "A setting", candidate,
                     Counted(slowdown.ranks, "rank"), by, calls);
}

// Its headings are the fields of NCCL's form for issues, in their order.
std::string IssueText(const Slowdown& slowdown, const std::map<std::string, std::string>& files) {
  const ReportedSide& baseline = slowdown.baseline;
  const ReportedSide& candidate = slowdown.candidate;
  std::vector<std::string> blocks = {
      "# " + IssueTitle(slowdown),
      MockWarning(slowdown),
      "## How is this issue impacting you?",
      "Lower performance than expected",
      "## Share Your Debug Logs",
      LogsInIssue(files),
      "## Steps to Reproduce the Issue",
      HowToReproduce(slowdown),
      SidesTable(baseline.settings, candidate.settings, "Setting"),
      HiddenDifferences(slowdown),
      "**Intermittency.** " + Intermittency(slowdown),
      "**Previous success.** " + LastGood(slowdown),
      ReleasesInIssue(slowdown),
      fmt::format("## {} Version", slowdown.library),
      fmt::format("{} (candidate), {} (baseline)", candidate.version, baseline.version),
      "## Your platform details",
      SidesTable(baseline.platform, candidate.platform, "Platform"),
      HostsInIssue(slowdown),
      fmt::format("It was measured on {}, and at no other scale.", Counted(slowdown.ranks, "rank")),
      "## Error Message & Behavior",
      fmt::format(
          "Both sides should be equally fast. But in a replay of the job's communication by "
          "commreplay {}, {} the time between its calls, {}. The interval has a confidence of at "
          "least 95%.",
          ProgramVersion(),
          slowdown.job.pace == Pace::kAsap || slowdown.job.pace == Pace::kIsolated ? "without"
                                                                                   : "with",
          StepInWords(slowdown.job)),
      slowdown.classes.empty()
          ? ""
          : fmt::format("The times below are those of one call.{}",
                        slowdown.on_gpus ? " A choice reads algorithm/protocol/channels." : ""),
      ClassesInIssue(slowdown),
      WarningsInIssue(slowdown)};
  std::erase(blocks, "");
  for (std::string& block : blocks) {
    if (!block.ends_with('\n')) block += '\n';
  }
  return fmt::format("{}", fmt::join(blocks, "\n"));
}

std::string LaunchesCsv(const Slowdown& slowdown) {
  std::string text = "workload,round,baseline_step_us,candidate_step_us\n";
  const auto add = [&](std::string_view workload, const ReportedTimes& times) {
    for (size_t round = 0; round < std::min(times.baseline_us.size(), times.candidate_us.size());
         ++round) {
      text += fmt::format("{},{},{:.3f},{:.3f}\n", workload, round + 1, times.baseline_us[round],
                          times.candidate_us[round]);
    }
  };
  add("job", slowdown.job);
  if (slowdown.reproducer) add("reproducer", *slowdown.reproducer);
  return text;
}

}  // namespace

std::map<std::string, std::string> BugReportFiles(const Slowdown& slowdown) {
  std::map<std::string, std::string> files = {
      {"baseline-topology.xml", slowdown.baseline.topology},
      {"baseline.log", slowdown.baseline.log},
      {"candidate-topology.xml", slowdown.candidate.topology},
      {"candidate.log", slowdown.candidate.log}};
  files.emplace(kLaunchesName, LaunchesCsv(slowdown));
  files.emplace(kReproducerName, slowdown.workload);
  if (!slowdown.program.empty())
    files.emplace(kProgramName, ProgramHeading(slowdown) + slowdown.program);
  std::erase_if(files, [](const auto& file) { return file.second.empty(); });
  files.emplace(kIssueName, IssueText(slowdown, files));
  return files;
}

}  // namespace commreplay
