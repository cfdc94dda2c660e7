# cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.22)
project(commreplay_examples LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(commreplay 0.1 REQUIRED)
endif()

add_executable(count_ranks count_ranks.cc)
target_link_libraries(count_ranks PRIVATE commreplay::trace_schema)

add_executable(replay_job replay_job.cc)
target_link_libraries(replay_job PRIVATE commreplay::replay)
