#ifndef COMMREPLAY_TESTS_MOCKS_NCCL_SETTINGS_H_
#define COMMREPLAY_TESTS_MOCKS_NCCL_SETTINGS_H_

// More variables that steer the NCCL mock. It also reads NCCL_DEBUG, NCCL_DEBUG_SUBSYS,
// NCCL_DEBUG_FILE, NCCL_ALGO, NCCL_PROTO, NCCL_NET, NCCL_SOCKET_IFNAME, NCCL_MAX_CTAS,
// NCCL_LOCAL_REGISTER, NCCL_SYM_KERNEL, NCCL_TUNER_PLUGIN, and for its transports NCCL_HOSTID,
// NCCL_P2P_DISABLE, NCCL_P2P_LEVEL, NCCL_SHM_DISABLE, NCCL_NET_GDR_LEVEL and NCCL_MNNVL_ENABLE.

namespace commreplay::mocks {

// Makes creating a communicator fail in NCCL's words: "driver", "shm" or "duplicate". "crash" is
// "shm", after which NCCL 2.22 crashes.
inline constexpr const char* kStartUpFaultVariable = "MOCK_NCCL_FAULT";
// A warning to give as each communicator is created, as a network plugin may.
inline constexpr const char* kWarningVariable = "MOCK_NCCL_WARNING";
// In milliseconds: how long creating a communicator takes, how often it logs a new line meanwhile,
// and how long destroying one takes.
inline constexpr const char* kSlownessVariable = "MOCK_NCCL_SLOW_MS";
inline constexpr const char* kLogPeriodVariable = "MOCK_NCCL_LOG_EVERY_MS";
inline constexpr const char* kSlowEndVariable = "MOCK_NCCL_SLOW_END_MS";
// NVLink joins the hosts of the ranks that have the same name here.
inline constexpr const char* kCliqueVariable = "MOCK_NCCL_CLIQUE";
// 1 lets a tuner choose NVLS for a sum within one node.
inline constexpr const char* kNvlsVariable = "MOCK_NCCL_NVLS";
// A process that logs more choices than this breaks a rule.
inline constexpr const char* kMostChoicesVariable = "MOCK_NCCL_MOST_CHOICES";
// A folder with a short path for the members' sockets, which lets them meet across network
// namespaces. Each member of each communicator leaves one there, named ID-RANK.
inline constexpr const char* kSocketFolderVariable = "MOCK_NCCL_SOCKET_FOLDER";
// 1 makes a collective on memory that is not registered break a rule. 2 demands windows.
inline constexpr const char* kRegisteredOnlyVariable = "MOCK_NCCL_REGISTERED_ONLY";

}  // namespace commreplay::mocks

#endif  // COMMREPLAY_TESTS_MOCKS_NCCL_SETTINGS_H_
