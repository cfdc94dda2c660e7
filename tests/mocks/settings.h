#ifndef COMMREPLAY_TESTS_MOCKS_SETTINGS_H_
#define COMMREPLAY_TESTS_MOCKS_SETTINGS_H_

namespace commreplay::mocks {

// What the mocks pose as, with the defaults. Set them before the process first calls a mock.
inline constexpr char kNcclVersionVariable[] = "MOCK_NCCL_VERSION";    // 2.28.9
inline constexpr char kDriverVersionVariable[] = "MOCK_CUDA_VERSION";  // 13000
inline constexpr char kGpuCountVariable[] = "MOCK_GPU_COUNT";          // 64
inline constexpr char kGpuMemoryVariable[] = "MOCK_GPU_MEMORY";        // 16 GiB, in bytes
inline constexpr char kCapabilityVariable[] = "MOCK_GPU_CAPABILITY";   // 90
inline constexpr char kGpuNameVariable[] = "MOCK_GPU_NAME";            // mock of a GPU

// Seconds that a rank waits for a partner before it reports a hang; 60 by default.
inline constexpr char kPatienceVariable[] = "MOCK_NCCL_PATIENCE";
// 1 lets ranks issue the collectives of different communicators in different orders, as some
// recorded jobs do. NCCL does not promise that this works.
inline constexpr char kAnyOrderVariable[] = "MOCK_NCCL_ANY_ORDER";

// Faults, counted from 1 in each process: the n-th communicator cannot be created; the n-th group
// fails on the device with an asynchronous error.
inline constexpr char kFailingInitVariable[] = "MOCK_NCCL_FAILING_INIT";
inline constexpr char kFailingGroupVariable[] = "MOCK_NCCL_FAILING_GROUP";

// CUPTI's mock: the version that it reports (130001); the n-th kernel since it started has no
// record; 1 if another profiler has it; 1 if the n-th kernel is said to last n nanoseconds.
inline constexpr char kCuptiVersionVariable[] = "MOCK_CUPTI_VERSION";
inline constexpr char kCuptiLostVariable[] = "MOCK_CUPTI_LOST_KERNEL";
inline constexpr char kCuptiTakenVariable[] = "MOCK_CUPTI_TAKEN";
inline constexpr char kCuptiNumberedVariable[] = "MOCK_CUPTI_NUMBERED";

// Where libmock_ucx.so writes the variables with which it started the driver.
inline constexpr char kDriverStartFileVariable[] = "MOCK_DRIVER_START_FILE";

// A process that breaks a rule prints this and the rule on standard error, and exits.
inline constexpr char kViolationPrefix[] = "GPU mock: rule broken: ";
inline constexpr int kViolationExitStatus = 70;

}  // namespace commreplay::mocks

#endif  // COMMREPLAY_TESTS_MOCKS_SETTINGS_H_
