#ifndef COMMREPLAY_TRACE_SCHEMA_MODEL_NOTE_CODES_H_
#define COMMREPLAY_TRACE_SCHEMA_MODEL_NOTE_CODES_H_

#include <cstdint>

#include "trace_schema/model/note.h"

// Every note that the program can make, the most important first: its enumerator, its code and kind
// as they are stored, its severity, and whether its text may go to a vendor in a workload file.
// A text is kPrivate if it can quote a path, a host, an operator or a setting. A stored code never
// changes its meaning. The uncoded ones stand for a later release's codes, and the last two for
// notes that were stored without any.
// clang-format off
#define CR_NOTE_CODES(X) \
  X(kUncoded, "uncoded", "", kInfo, kPrivate) \
  X(kPartialResult, "partial_result", "partial", kWarning, kPrivate) \
  X(kJobHung, "job_hung", "partial", kWarning, kPublic) \
  X(kMockLibraries, "mock_libraries", "environment", kWarning, kPublic) \
  X(kGpuJobOnCpus, "gpu_job_on_cpus", "environment", kWarning, kPublic) \
  X(kSweepOnCpus, "sweep_on_cpus", "environment", kWarning, kPublic) \
  X(kOtherGpu, "other_gpu", "environment", kWarning, kPublic) \
  X(kCpuCallsOnGpus, "cpu_calls_on_gpus", "environment", kWarning, kPublic) \
  X(kPeerGpusHidden, "peer_gpus_hidden", "transport", kWarning, kPublic) \
  X(kNvlinkUnused, "nvlink_unused", "transport", kWarning, kPrivate) \
  X(kRdmaUnused, "rdma_unused", "transport", kWarning, kPrivate) \
  X(kGpuDirectUnused, "gpudirect_unused", "transport", kWarning, kPrivate) \
  X(kTransportsDiffer, "transports_differ", "transport", kWarning, kPrivate) \
  X(kLibraryWarning, "library_warning", "transport", kWarning, kPrivate) \
  X(kPlacementDiffers, "placement_differs", "environment", kWarning, kPublic) \
  X(kRecordedPartSlow, "recorded_part_slow", "environment", kWarning, kPrivate) \
  X(kFarBelowExpected, "far_below_expected", "environment", kWarning, kPublic) \
  X(kCoresOversubscribed, "cores_oversubscribed", "environment", kWarning, kPublic) \
  X(kLaunchesDiffer, "launches_differ", "environment", kWarning, kPrivate) \
  X(kOptionOverridden, "option_overridden", "environment", kWarning, kPrivate) \
  X(kOptionIneffective, "option_ineffective", "environment", kWarning, kPrivate) \
  X(kTunerWarning, "tuner_warning", "environment", kWarning, kPrivate) \
  X(kGpuShared, "gpu_shared", "environment", kWarning, kPublic) \
  X(kCoresFarFromGpu, "cores_far_from_gpu", "environment", kWarning, kPublic) \
  X(kSingleCore, "single_core", "environment", kWarning, kPublic) \
  X(kCoresBusy, "cores_busy", "environment", kWarning, kPublic) \
  X(kDefaultFailed, "default_failed", "environment", kWarning, kPublic) \
  X(kAllocationUnused, "allocation_unused", "environment", kWarning, kPublic) \
  X(kOtherLibraryNotLoaded, "other_library_not_loaded", "environment", kWarning, kPrivate) \
  X(kRanksSelected, "ranks_selected", "transformed", kWarning, kPublic) \
  X(kSlowPeriod, "slow_period", "timing", kWarning, kPublic) \
  X(kJobResized, "job_resized", "transformed", kWarning, kPublic) \
  X(kModelParallelResized, "model_parallel_resized", "transformed", kWarning, kPublic) \
  X(kGroupsDropped, "groups_dropped", "transformed", kWarning, kPublic) \
  X(kCallsSelected, "calls_selected", "transformed", kWarning, kPublic) \
  X(kStepsSelected, "steps_selected", "transformed", kWarning, kPublic) \
  X(kSizesScaled, "sizes_scaled", "transformed", kWarning, kPublic) \
  X(kSplitsEvened, "splits_evened", "transformed", kWarning, kPublic) \
  X(kMuchNotReplayed, "much_not_replayed", "not_replayed", kWarning, kPublic) \
  X(kLogLinesRemoved, "log_lines_removed", "not_replayed", kWarning, kPublic) \
  X(kCallsOnlyInProfile, "calls_only_in_profile", "not_replayed", kWarning, kPublic) \
  X(kChakraCallsMissing, "chakra_calls_missing", "not_replayed", kWarning, kPublic) \
  X(kUnknownRecords, "unknown_records", "not_replayed", kWarning, kPublic) \
  X(kCoalescedMembersMissing, "coalesced_members_missing", "not_replayed", kWarning, kPublic) \
  X(kUnknownCalls, "unknown_calls", "not_replayed", kWarning, kPrivate) \
  X(kGlooDumpIncomplete, "gloo_dump_incomplete", "not_replayed", kWarning, kPublic) \
  X(kStrayHostWork, "stray_host_work", "not_replayed", kWarning, kPublic) \
  X(kFileSalvaged, "file_salvaged", "repaired", kWarning, kPrivate) \
  X(kSettingIneffective, "setting_ineffective", "setting", kWarning, kPrivate) \
  X(kSettingMisread, "setting_misread", "setting", kWarning, kPrivate) \
  X(kSettingDiffers, "setting_differs", "setting", kWarning, kPrivate) \
  X(kSettingLogs, "setting_logs", "setting", kWarning, kPrivate) \
  X(kSettingUnsafe, "setting_unsafe", "setting", kWarning, kPrivate) \
  X(kRanksInferred, "ranks_inferred", "inferred", kWarning, kPublic) \
  X(kGroupsAmbiguous, "groups_ambiguous", "assumed", kWarning, kPublic) \
  X(kOperatorGroupDoubtful, "operator_group_doubtful", "assumed", kWarning, kPublic) \
  X(kCapturePassAssumed, "capture_pass_assumed", "assumed", kWarning, kPublic) \
  X(kLogProcessesDoubtful, "log_processes_doubtful", "assumed", kWarning, kPublic) \
  X(kMembersEvenlySpaced, "members_evenly_spaced", "assumed", kWarning, kPublic) \
  X(kMessageGroupsInDoubt, "message_groups_in_doubt", "assumed", kWarning, kPublic) \
  X(kSingleRankAssumed, "single_rank_assumed", "assumed", kWarning, kPublic) \
  X(kNoCommonStep, "no_common_step", "assumed", kWarning, kPublic) \
  X(kSplitsEstimated, "splits_estimated", "assumed", kWarning, kPublic) \
  X(kTypesAssumed, "types_assumed", "assumed", kWarning, kPublic) \
  X(kRingAssumed, "ring_assumed", "assumed", kWarning, kPublic) \
  X(kFarExtrapolation, "far_extrapolation", "assumed", kWarning, kPublic) \
  X(kModelBeyondData, "model_beyond_data", "assumed", kWarning, kPublic) \
  X(kOtherMachine, "other_machine", "assumed", kWarning, kPublic) \
  X(kCollectiveAssumed, "collective_assumed", "assumed", kWarning, kPrivate) \
  X(kWorldGroupDoubtful, "world_group_doubtful", "assumed", kWarning, kPublic) \
  X(kModelMissesRecording, "model_misses_recording", "timing", kWarning, kPublic) \
  X(kHostLimitsRecording, "host_limits_recording", "timing", kWarning, kPublic) \
  X(kRecordingCostUnknown, "recording_cost_unknown", "timing", kWarning, kPublic) \
  X(kPartialCycle, "partial_cycle", "timing", kWarning, kPublic) \
  X(kOwnStepUnexplained, "own_step_unexplained", "timing", kWarning, kPublic) \
  X(kOwnStepMissed, "own_step_missed", "timing", kWarning, kPublic) \
  X(kStreamWaitsUnknown, "stream_waits_unknown", "inferred", kWarning, kPublic) \
  X(kSomeRanksUntimed, "some_ranks_untimed", "timing", kWarning, kPublic) \
  X(kProfileOfOtherCalls, "profile_of_other_calls", "timing", kWarning, kPublic) \
  X(kTimesIncomplete, "times_incomplete", "timing", kWarning, kPublic) \
  X(kKernelsMissing, "kernels_missing", "timing", kWarning, kPublic) \
  X(kRecordedUpperBound, "recorded_upper_bound", "timing", kWarning, kPublic) \
  X(kTooFewRounds, "too_few_rounds", "timing", kWarning, kPublic) \
  X(kLoggingWhileTimed, "logging_while_timed", "timing", kWarning, kPublic) \
  X(kGraphNotReplayed, "graph_not_replayed", "timing", kWarning, kPublic) \
  X(kSlowKernelLaunch, "slow_kernel_launch", "timing", kWarning, kPublic) \
  X(kComputeUntimed, "compute_untimed", "timing", kWarning, kPublic) \
  X(kPaceWithoutCompute, "pace_without_compute", "timing", kWarning, kPublic) \
  X(kComparedWithItself, "compared_with_itself", "timing", kWarning, kPublic) \
  X(kLaunchNoiseAssumed, "launch_noise_assumed", "timing", kWarning, kPublic) \
  X(kFewSteps, "few_steps", "timing", kWarning, kPublic) \
  X(kSlowLaunches, "slow_launches", "timing", kWarning, kPublic) \
  X(kDamagedPartSkipped, "damaged_part_skipped", "skipped", kWarning, kPrivate) \
  X(kWrongRows, "wrong_rows", "skipped", kWarning, kPrivate) \
  X(kProfileWithoutOperators, "profile_without_operators", "skipped", kWarning, kPublic) \
  X(kChakraRanksMissing, "chakra_ranks_missing", "skipped", kWarning, kPublic) \
  X(kRoundsLost, "rounds_lost", "skipped", kWarning, kPrivate) \
  X(kSearchCutShort, "search_cut_short", "skipped", kWarning, kPublic) \
  X(kGeneratedJob, "generated_job", "generated", kInfo, kPublic) \
  X(kLittleNotReplayed, "little_not_replayed", "not_replayed", kInfo, kPublic) \
  X(kChakraComputeIgnored, "chakra_compute_ignored", "not_replayed", kInfo, kPublic) \
  X(kSelfMessages, "self_messages", "not_replayed", kInfo, kPublic) \
  X(kParamComputeIgnored, "param_compute_ignored", "not_replayed", kInfo, kPublic) \
  X(kHostGapsFitted, "host_gaps_fitted", "timing", kInfo, kPublic) \
  X(kFirstStepLeftOut, "first_step_left_out", "timing", kInfo, kPublic) \
  X(kStepsAveragedAgain, "steps_averaged_again", "timing", kInfo, kPublic) \
  X(kNoSteps, "no_steps", "timing", kInfo, kPublic) \
  X(kClocksAligned, "clocks_aligned", "timing", kInfo, kPublic) \
  X(kChakraStartsMissing, "chakra_starts_missing", "timing", kInfo, kPublic) \
  X(kGlooMessageTimes, "gloo_message_times", "timing", kInfo, kPublic) \
  X(kChakraDurations, "chakra_durations", "timing", kInfo, kPublic) \
  X(kStragglersCopied, "stragglers_copied", "transformed", kWarning, kPublic) \
  X(kIterationsSampled, "iterations_sampled", "timing", kInfo, kPublic) \
  X(kRanksSampled, "ranks_sampled", "timing", kInfo, kPublic) \
  X(kCallsUntimed, "calls_untimed", "timing", kInfo, kPublic) \
  X(kNearTimingFloor, "near_timing_floor", "timing", kInfo, kPublic) \
  X(kTransfersHidden, "transfers_hidden", "timing", kInfo, kPublic) \
  X(kMediansDisagree, "medians_disagree", "timing", kInfo, kPublic) \
  X(kEmptyStep, "empty_step", "timing", kInfo, kPublic) \
  X(kClassIntervalsMissing, "class_intervals_missing", "timing", kInfo, kPublic) \
  X(kRecordedTimesMissing, "recorded_times_missing", "timing", kInfo, kPublic) \
  X(kTimedByEvents, "timed_by_events", "timing", kInfo, kPrivate) \
  X(kGapsAsLoads, "gaps_as_loads", "timing", kInfo, kPublic) \
  X(kGapsInGraph, "gaps_in_graph", "timing", kInfo, kPublic) \
  X(kReplayedAsGraph, "replayed_as_graph", "timing", kInfo, kPublic) \
  X(kVerdictFromEarlierRound, "verdict_from_earlier_round", "timing", kInfo, kPublic) \
  X(kCalibratedTransfers, "calibrated_transfers", "timing", kInfo, kPrivate) \
  X(kNotInterleaved, "not_interleaved", "timing", kInfo, kPublic) \
  X(kOtherLibraryRelease, "other_library_release", "environment", kInfo, kPublic) \
  X(kSameLibraryVersion, "same_library_version", "environment", kInfo, kPublic) \
  X(kSameLibrary, "same_library", "environment", kInfo, kPrivate) \
  X(kNoSymmetricKernel, "no_symmetric_kernel", "environment", kInfo, kPublic) \
  X(kHardwareQueuesShared, "hardware_queues_shared", "environment", kInfo, kPublic) \
  X(kMembersFromCalls, "members_from_calls", "inferred", kInfo, kPublic) \
  X(kDimensionAssumed, "dimension_assumed", "assumed", kInfo, kPrivate) \
  X(kPlacementAssumed, "placement_assumed", "assumed", kInfo, kPublic) \
  X(kInferenceServer, "inference_server", "inferred", kInfo, kPublic) \
  X(kMessageGroupInferred, "message_group_inferred", "inferred", kInfo, kPublic) \
  X(kCallsPairedByOrder, "calls_paired_by_order", "inferred", kInfo, kPublic) \
  X(kGroupsFromDump, "groups_from_dump", "inferred", kInfo, kPublic) \
  X(kAllToAllFromMessages, "all_to_all_from_messages", "inferred", kInfo, kPublic) \
  X(kWaitsInferred, "waits_inferred", "inferred", kInfo, kPublic) \
  X(kStreamWaitsInferred, "stream_waits_inferred", "inferred", kInfo, kPublic) \
  X(kStepsInferred, "steps_inferred", "timing", kInfo, kPublic) \
  X(kMembersContinued, "members_continued", "inferred", kInfo, kPublic) \
  X(kGraphCallsPaired, "graph_calls_paired", "inferred", kInfo, kPublic) \
  X(kCallsFromOperators, "calls_from_operators", "inferred", kInfo, kPublic) \
  X(kBatchTypesAssumed, "batch_types_assumed", "assumed", kInfo, kPublic) \
  X(kSizeFromRoot, "size_from_root", "inferred", kInfo, kPublic) \
  X(kSharesFromMembers, "shares_from_members", "inferred", kInfo, kPublic) \
  X(kReduceOpAssumed, "reduce_op_assumed", "assumed", kInfo, kPublic) \
  X(kReduceOpGiven, "reduce_op_given", "assumed", kInfo, kPublic) \
  X(kPairCommunicatorAssumed, "pair_communicator_assumed", "assumed", kInfo, kPublic) \
  X(kEmptyShardsAssumed, "empty_shards_assumed", "assumed", kInfo, kPublic) \
  X(kBatchOnOneSide, "batch_on_one_side", "assumed", kInfo, kPublic) \
  X(kBatchesUnrecorded, "batches_unrecorded", "assumed", kInfo, kPublic) \
  X(kRootAssumed, "root_assumed", "assumed", kInfo, kPublic) \
  X(kGlooWaitsInferred, "gloo_waits_inferred", "inferred", kInfo, kPublic) \
  X(kGroupsFromSizes, "groups_from_sizes", "inferred", kInfo, kPublic) \
  X(kWorldGroupAssumed, "world_group_assumed", "assumed", kInfo, kPublic) \
  X(kRankFromFileName, "rank_from_file_name", "assumed", kInfo, kPublic) \
  X(kRankAssumed, "rank_assumed", "assumed", kInfo, kPrivate) \
  X(kProfileOfOtherSteps, "profile_of_other_steps", "assumed", kInfo, kPublic) \
  X(kWorldSizeAssumed, "world_size_assumed", "assumed", kInfo, kPublic) \
  X(kAnySourcePaired, "any_source_paired", "assumed", kInfo, kPublic) \
  X(kChakraTypesAssumed, "chakra_types_assumed", "assumed", kInfo, kPublic) \
  X(kWaitsUnrecorded, "waits_unrecorded", "assumed", kInfo, kPublic) \
  X(kOldDumpSizes, "old_dump_sizes", "assumed", kInfo, kPublic) \
  X(kRanksFromDevices, "ranks_from_devices", "assumed", kInfo, kPublic) \
  X(kParamTraceForAllRanks, "param_trace_for_all_ranks", "assumed", kInfo, kPublic) \
  X(kWaitAmbiguous, "wait_ambiguous", "assumed", kInfo, kPublic) \
  X(kMeanSplitsEstimated, "mean_splits_estimated", "assumed", kInfo, kPublic) \
  X(kChoicesOutsideGraph, "choices_outside_graph", "assumed", kInfo, kPublic) \
  X(kModelledTransfers, "modelled_transfers", "assumed", kInfo, kPrivate) \
  X(kExtrapolation, "extrapolation", "assumed", kInfo, kPublic) \
  X(kTransfersEstimated, "transfers_estimated", "assumed", kInfo, kPublic) \
  X(kSettingNarrowed, "setting_narrowed", "setting", kInfo, kPrivate) \
  X(kSetByPlugin, "set_by_plugin", "setting", kInfo, kPrivate) \
  X(kProfileTrimmed, "profile_trimmed", "trimmed", kInfo, kPublic) \
  X(kCycleChosen, "cycle_chosen", "trimmed", kInfo, kPublic) \
  X(kCapturePassSkipped, "capture_pass_skipped", "trimmed", kInfo, kPublic) \
  X(kLogExcerpt, "log_excerpt", "trimmed", kInfo, kPublic) \
  X(kExecutionTraceTrimmed, "execution_trace_trimmed", "trimmed", kInfo, kPublic) \
  X(kWaitsNotInProfile, "waits_not_in_profile", "trimmed", kInfo, kPublic) \
  X(kStepsTrimmed, "steps_trimmed", "trimmed", kInfo, kPublic) \
  X(kOverwrittenMessages, "overwritten_messages", "trimmed", kInfo, kPublic) \
  X(kCallsTrimmed, "calls_trimmed", "trimmed", kInfo, kPublic) \
  X(kDumpPartial, "dump_partial", "trimmed", kInfo, kPublic) \
  X(kLogCutShort, "log_cut_short", "trimmed", kInfo, kPrivate) \
  X(kDumpBufferFull, "dump_buffer_full", "trimmed", kInfo, kPublic) \
  X(kJsonRepaired, "json_repaired", "repaired", kInfo, kPrivate) \
  X(kChakraDependenciesDropped, "chakra_dependencies_dropped", "repaired", kInfo, kPublic) \
  X(kGroupTableCutShort, "group_table_cut_short", "repaired", kInfo, kPublic) \
  X(kChakraMessagesOnWorld, "chakra_messages_on_world", "substituted", kInfo, kPublic) \
  X(kTypeAsBytes, "type_as_bytes", "substituted", kInfo, kPublic) \
  X(kCallLowered, "call_lowered", "substituted", kInfo, kPublic) \
  X(kRegisteredLocally, "registered_locally", "substituted", kInfo, kPublic) \
  X(kTypeSubstituted, "type_substituted", "substituted", kInfo, kPublic) \
  X(kReduceOpSubstituted, "reduce_op_substituted", "substituted", kInfo, kPublic) \
  X(kUnevenShares, "uneven_shares", "substituted", kInfo, kPublic) \
  X(kSizesRounded, "sizes_rounded", "substituted", kInfo, kPublic) \
  X(kChakraAttributes, "chakra_attributes", "transformed", kInfo, kPublic) \
  X(kWorkloadFileSkipped, "workload_file_skipped", "skipped", kInfo, kPrivate) \
  X(kDumpNotLocated, "dump_not_located", "skipped", kInfo, kPublic) \
  X(kOtherFormatPreferred, "other_format_preferred", "skipped", kInfo, kPublic) \
  X(kShapesIncomplete, "shapes_incomplete", "skipped", kInfo, kPublic) \
  X(kBatchPeersMissing, "batch_peers_missing", "assumed", kInfo, kPublic) \
  X(kBatchOperatorsMissing, "batch_operators_missing", "assumed", kInfo, kPublic) \
  X(kInvalidEvents, "invalid_events", "skipped", kInfo, kPublic) \
  X(kFileSkipped, "file_skipped", "skipped", kInfo, kPrivate) \
  X(kRowsSkipped, "rows_skipped", "skipped", kInfo, kPrivate) \
  X(kFormatNotRead, "format_not_read", "skipped", kInfo, kPrivate) \
  X(kMatricesLimited, "matrices_limited", "skipped", kInfo, kPublic) \
  X(kClassesLimited, "classes_limited", "skipped", kInfo, kPublic) \
  X(kLaunchRepeated, "launch_repeated", "skipped", kInfo, kPrivate) \
  X(kChoicesUnknown, "choices_unknown", "skipped", kInfo, kPublic) \
  X(kTunerRulesUntried, "tuner_rules_untried", "skipped", kInfo, kPublic) \
  X(kValuesUntried, "values_untried", "skipped", kInfo, kPublic) \
  X(kChoicesUntried, "choices_untried", "skipped", kInfo, kPublic) \
  X(kCallsNotCompared, "calls_not_compared", "skipped", kInfo, kPublic) \
  X(kBugReportIncomplete, "bug_report_incomplete", "skipped", kInfo, kPrivate) \
  X(kNoTimeline, "no_timeline", "skipped", kInfo, kPublic) \
  X(kPredictionWithoutCalls, "prediction_without_calls", "skipped", kInfo, kPublic) \
  X(kSizesLeftOut, "sizes_left_out", "skipped", kInfo, kPublic) \
  X(kFlagUnused, "flag_unused", "skipped", kInfo, kPublic) \
  X(kUncodedWarning, "uncoded_warning", "", kWarning, kPrivate) \
  X(kReleased, "format_1", "", kInfo, kPublic) \
  X(kReleasedWarning, "format_1_warning", "", kWarning, kPublic)
// clang-format on

namespace commreplay {

enum class NoteCode : uint8_t {
#define CR_NOTE_ENUMERATOR(enumerator, ...) enumerator,
  CR_NOTE_CODES(CR_NOTE_ENUMERATOR)
#undef CR_NOTE_ENUMERATOR
};

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_MODEL_NOTE_CODES_H_
