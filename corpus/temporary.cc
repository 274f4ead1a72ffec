#include "corpus/temporary.h"

#include <unistd.h>

#include <atomic>
#include <regex>

#include "corpus/error.h"
#include "corpus/process_id.h"

namespace dxp {
namespace {

namespace fs = std::filesystem;

// No write takes this long, and no clock is this far off.
constexpr std::chrono::hours kLongestWrite{24};

bool IsStale(const fs::directory_entry& entry) {
  static const std::regex kOurs(R"(\.dxp-([0-9a-f]{16})-(\d{1,9})-\d+\.tmp)");
  // As version 0.1.0 named them.
  static const std::regex kOld(
      R"((.*crash-|profile-)?[0-9a-f]{16}\.(png|np[yz]|csv|txt)\.\d+\.tmp)");
  const std::string name = entry.path().filename();
  if (!name.ends_with(".tmp")) return false;
  std::smatch parts;
  const bool ours = std::regex_match(name, parts, kOurs);
  if (ours && parts[1] == HostId()) return !StartOfProcess(std::stoi(parts[2]));
  if (!ours && !std::regex_match(name, kOld)) return false;
  std::error_code error;
  const fs::file_time_type written = entry.last_write_time(error);
  return !error && fs::file_time_type::clock::now() - written > kLongestWrite;
}

}  // namespace

Path TemporaryBeside(const Path& path) {
  static std::atomic<size_t> made = 0;
  return path.parent_path() / fmt::format(".dxp-{}-{}-{}.tmp", HostId(), getpid(), made++);
}

void SweepTemporaries(const Path& folder) {
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder.empty() ? "." : folder, ignored)) {
    if (IsStale(entry)) fs::remove(entry.path(), ignored);
  }
}

}  // namespace dxp
