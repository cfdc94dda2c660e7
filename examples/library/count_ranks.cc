#include <iostream>

#include "trace_schema/link/load.h"

int main(int argc, char** argv) {
  const auto job = commreplay::LoadWorkload(std::vector<std::string>(argv + 1, argv + argc), {});
  if (!job.ok()) std::cerr << job.status().message() << '\n';
  if (job.ok()) std::cout << job->world_size << " ranks\n";
  return job.ok() ? 0 : 2;
}
