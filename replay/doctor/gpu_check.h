#ifndef COMMREPLAY_REPLAY_DOCTOR_GPU_CHECK_H_
#define COMMREPLAY_REPLAY_DOCTOR_GPU_CHECK_H_

#include "replay/doctor/survey.h"

namespace commreplay {

// Opens the driver and this rank's GPU as a replay would. The host has a GPU of `survey.vendor`.
void CheckGpu(int local_rank, Survey& survey);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_DOCTOR_GPU_CHECK_H_
