set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

# Designated initialisers leave out fields on purpose.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -Wno-sign-compare)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 raises these inside std::string and std::optional, for correct code.
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC takes a source that a unity build includes for a header.
  add_compile_options(-Wno-subobject-linkage)
  # Collecting its garbage from 512 MiB on, and not from 128, saves it a twentieth of its time.
  add_compile_options(--param=ggc-min-heapsize=524288)
endif()
if(COMMREPLAY_WERROR)
  add_compile_options(-Werror)
endif()

set(COMMREPLAY_SANITIZE "" CACHE STRING "Sanitizers to build with, as -fsanitize takes them")
if(COMMREPLAY_SANITIZE)
  set(CMAKE_CXX_FLAGS_RELEASE "-Og -g1 -DNDEBUG -D_GLIBCXX_ASSERTIONS -fno-omit-frame-pointer")
  add_compile_options(-fsanitize=${COMMREPLAY_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${COMMREPLAY_SANITIZE})
endif()

# A precompiled header serves only sources with its flags, and some targets bring this one.
add_compile_options(-pthread)

include(CheckLinkerFlag)
check_linker_flag(CXX -fuse-ld=mold COMMREPLAY_HAS_MOLD)
if(COMMREPLAY_HAS_MOLD)
  add_link_options(-fuse-ld=mold)
endif()

find_program(CCACHE_PROGRAM ccache)
if(CCACHE_PROGRAM AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # The base directory lets checkouts share one cache; the rest is for precompiled headers.
  set(CMAKE_CXX_COMPILER_LAUNCHER env "CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}" CCACHE_INODECACHE=1
    CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
    "${CCACHE_PROGRAM}")
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    add_compile_options(-fpch-preprocess)
  endif()
endif()
