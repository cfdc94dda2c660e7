#ifndef COMMREPLAY_REPLAY_OS_OUT_OF_MEMORY_H_
#define COMMREPLAY_REPLAY_OS_OUT_OF_MEMORY_H_

#include <string>
#include <system_error>

#include "absl/status/status.h"

// A lack of memory travels as std::bad_alloc, also where a library reports it with a code, so that
// no reader can take it for a fault of its file. CatchingExceptions makes it an error.

namespace commreplay {

absl::Status OutOfMemory();

// Also true of a thread that could not start, which is how the lack of a stack shows.
bool MeansLackOfMemory(const std::error_code& error);

// For a program's main. Sets memory aside, which the first failed allocation frees for clearing up.
// Where the exception cannot pass, as in a destructor, the process then prints the error and exits
// with status 3, and does not abort.
void PrepareForOutOfMemory();
// Sets it aside again, before another attempt.
void SetMemoryAside();
// That exit also prints this on what is now standard output. Call it before any thread starts.
void SetOutOfMemoryDocument(std::string document);

// Whether a failure that names no cause, such as dlopen's, is likely to be for lack of memory.
bool IsShortOfMemory();

// Adds this process's limit on memory, if it has one, to an error that the limit may explain.
absl::Status WithMemoryLimit(const absl::Status& error);

}  // namespace commreplay

#endif  // COMMREPLAY_REPLAY_OS_OUT_OF_MEMORY_H_
