#include "corpus/base/process.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <fstream>
#include <sstream>

#include "corpus/base/files.h"
#include "corpus/base/hash.h"

namespace dxp::inline base {
namespace {

std::string FirstLineOf(const std::string& path) {
  std::ifstream file(path);
  std::string line;
  std::getline(file, line);
  return line;
}

}  // namespace

const std::string& HostId() {
  static const std::string kId = [] {
    std::array<char, 256> name{};
    gethostname(name.data(), name.size() - 1);
    struct stat scope{};
    stat("/proc/self/ns/pid", &scope);
    return Hex(Hash(fmt::format("{} {} {}", name.data(),
                                FirstLineOf("/proc/sys/kernel/random/boot_id"), scope.st_ino)));
  }();
  return kId;
}

std::optional<uint64_t> StartOfProcess(int pid) {
  if (pid <= 0 || (kill(pid, 0) != 0 && errno == ESRCH)) return std::nullopt;
  const std::string line = FirstLineOf(fmt::format("/proc/{}/stat", pid));
  // The program's name, in parentheses, may hold anything. The start is the 20th field after it.
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  std::string field;
  fields >> field;
  if (field == "Z" || field == "X") return std::nullopt;
  for (int skipped = 0; skipped < 18; ++skipped) fields >> field;
  uint64_t start = 0;
  fields >> start;
  return start;
}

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

int Cores() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

}  // namespace dxp::inline base
