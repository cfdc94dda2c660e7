#ifndef COMMREPLAY_TESTS_MOCKS_NCCL_SETTINGS_H_
#define COMMREPLAY_TESTS_MOCKS_NCCL_SETTINGS_H_

// More variables that steer the NCCL mock. It also reads NCCL_DEBUG, NCCL_DEBUG_SUBSYS,
// NCCL_DEBUG_FILE, NCCL_ALGO, NCCL_PROTO, NCCL_NET, NCCL_SOCKET_IFNAME, NCCL_MAX_CTAS,
// NCCL_LOCAL_REGISTER and NCCL_TUNER_PLUGIN.

namespace commreplay::mocks {

// Makes creating a communicator fail in NCCL's words: "driver", "shm" or "duplicate".
inline constexpr const char* kStartUpFaultVariable = "MOCK_NCCL_FAULT";
// A process that logs more choices than this breaks a rule.
inline constexpr const char* kMostChoicesVariable = "MOCK_NCCL_MOST_CHOICES";
// A folder with a short path for the members' sockets, which lets them meet across network
// namespaces. Each member of each communicator leaves one there, named ID-RANK.
inline constexpr const char* kSocketFolderVariable = "MOCK_NCCL_SOCKET_FOLDER";
// 1 makes a collective on memory that is not registered break a rule. 2 demands windows.
inline constexpr const char* kRegisteredOnlyVariable = "MOCK_NCCL_REGISTERED_ONLY";

}  // namespace commreplay::mocks

#endif  // COMMREPLAY_TESTS_MOCKS_NCCL_SETTINGS_H_
