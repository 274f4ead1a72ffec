#include "corpus/process_id.h"

#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <fstream>
#include <sstream>

#include "corpus/hash.h"

namespace dxp {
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

}  // namespace dxp
