#include "fuzzer/process/memory.h"

#include <sys/resource.h>
#include <unistd.h>

#include <fstream>

#include "corpus/files.h"

namespace dxp {

// getrusage also counts what the parent process held before it started this program.
Memory MemoryInUse() {
  std::ifstream status("/proc/self/status");
  Memory memory;
  for (std::string line; std::getline(status, line);) {
    const auto megabytes = [&] { return std::stoul(line.substr(line.find(':') + 1)) >> 10; };
    if (line.starts_with("VmHWM:")) memory.peak = megabytes();
    if (!line.starts_with("VmRSS:")) continue;
    memory.resident = megabytes();
    return memory;
  }
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  memory.resident = memory.peak = usage.ru_maxrss >> 10;
  return memory;
}

size_t MachineMegabytes() {
  size_t bytes = static_cast<size_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool unified = line.starts_with("0::");
    if (!unified && line.find(":memory:") == std::string::npos) continue;
    const Path top = unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory";
    // A scheduler sets the limit on the job's group, which lies above the process's own.
    for (Path group = line.substr(line.find('/') + 1);; group = group.parent_path()) {
      std::ifstream file(top / group / (unified ? "memory.max" : "memory.limit_in_bytes"));
      if (size_t limit = 0; file >> limit) bytes = std::min(bytes, limit);
      if (!group.has_relative_path()) break;
    }
  }
  return bytes >> 20;
}

}  // namespace dxp
