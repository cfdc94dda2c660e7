#ifndef COMMREPLAY_TRACE_SCHEMA_LINK_MATCH_MATCHING_H_
#define COMMREPLAY_TRACE_SCHEMA_LINK_MATCH_MATCHING_H_

#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "trace_schema/link/match/call_lists.h"
#include "trace_schema/model/workload.h"

namespace commreplay {

// What a library would call a communicator: a group's own, or one for two of its members.
struct Communicator {
  int32_t group = 0;
  // In group-rank order. Empty for the group's own.
  std::vector<GroupRank> pair;
  // It carries sends in one direction only, so that none waits behind a receive.
  bool one_way = false;
};

// Calls of different ranks that exchange data: one collective, or sends and receives that messages
// link. Batches can chain a whole step together, so a match stops at one call of each rank.
struct Match {
  int32_t communicator = 0;
  // The first of the matches that messages link to this one, which can only run together.
  int32_t tie = 0;
  // The range of Matching::participants.
  int32_t first = 0;
  int32_t count = 0;
};

// One end of a message.
struct MessageEnd {
  OpRef own;
  CallRef partner;
  // The same at both ends.
  int32_t message = 0;
};

// How the calls of the ranks that have a trace belong together.
struct Matching {
  // The groups' own come first, at the groups' indices.
  std::vector<Communicator> communicators;
  std::vector<Match> matches;
  // Within a collective by group rank; otherwise sorted.
  std::vector<CallRef> participants;
  // By rank and call.
  std::vector<std::vector<int32_t>> match_of_call;
  // Sorted by `own`.
  std::vector<MessageEnd> message_ends;

  std::span<const CallRef> ParticipantsOf(const Match& match) const {
    return std::span(participants).subspan(match.first, match.count);
  }
  int32_t GroupIndexOf(const Match& match) const { return communicators[match.communicator].group; }
  int32_t MatchIndexOf(CallRef ref) const { return match_of_call[ref.rank][ref.call]; }
  const Match& MatchOf(CallRef ref) const { return matches[MatchIndexOf(ref)]; }
  // One for each operation of a send, receive or batch whose partner has a trace.
  std::span<const MessageEnd> MessageEndsOf(CallRef ref) const;
};

// How many matches the job has, with those that are folded away.
int64_t MatchesOfJob(const Workload& workload, const Matching& matching);

// It is an error if the members of a call disagree on it, or a send or receive has no partner.
// Every peer must be known.
absl::StatusOr<Matching> MatchCalls(const Workload& workload);

}  // namespace commreplay

#endif  // COMMREPLAY_TRACE_SCHEMA_LINK_MATCH_MATCHING_H_
