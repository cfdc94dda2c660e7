#include "replay/doctor/survey.h"
#include "replay/launch/shared_wire.h"

namespace commreplay {

CR_WIRE_FIELDS(Finding, topic, health, text, remedy, ranks)
CR_WIRE_FIELDS(LoadedLibrary, path, version)
CR_WIRE_FIELDS(Survey, rank, world_size, network, vendor, gpus, nccl, settings, findings)

std::string Encode(const Survey& survey) { return ToWire(survey); }

absl::StatusOr<Survey> DecodeSurvey(std::string_view bytes) { return FromWire<Survey>(bytes); }

}  // namespace commreplay
