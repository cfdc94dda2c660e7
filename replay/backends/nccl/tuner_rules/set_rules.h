#ifndef COMMREPLAY_REPLAY_BACKENDS_NCCL_TUNER_RULES_SET_RULES_H_
#define COMMREPLAY_REPLAY_BACKENDS_NCCL_TUNER_RULES_SET_RULES_H_

namespace commreplay {

// A function of the tuner plugin, with which a replay tries many rules in one launch. It puts the
// rules in `text` in the place of the file's, on all communicators, and returns false if they are
// damaged. No thread may be inside NCCL meanwhile, and all ranks must do it between the same calls.
using SetTunerRules = bool (*)(const char* text);
inline constexpr char kSetTunerRulesSymbol[] = "commreplayTunerSetRules";

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_BACKENDS_NCCL_TUNER_RULES_SET_RULES_H_
