#include "fuzzer/process/relay.h"

#include <fcntl.h>
#include <unistd.h>

#include <sstream>

#include "fuzzer/report/console.h"

namespace dxp {

Relay::Relay() {
  if (pipe2(pipe_.data(), O_CLOEXEC) != 0 || fcntl(pipe_[0], F_SETFL, O_NONBLOCK) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot open a pipe");
}

Relay::~Relay() {
  for (const int end : pipe_) close(end);
}

void Relay::Pass() {
  std::array<char, 1 << 14> bytes{};
  for (ssize_t count = 0; (count = read(pipe_[0], bytes.data(), bytes.size())) > 0;)
    pending_.append(bytes.data(), count);
  size_t start = 0;
  for (size_t end = 0; (end = pending_.find('\n', start)) != std::string::npos; start = end + 1)
    Take(pending_.substr(start, end - start));
  pending_.erase(0, start);
}

void Relay::Take(const std::string& line) {
  if (line.starts_with('#') || line.starts_with("stat::")) {
    std::istringstream words(line.starts_with('#') ? line : line.substr(6));
    for (std::string word; words >> word;) {
      size_t value = 0;
      if (!word.ends_with(':') || !(words >> value)) continue;
      word.pop_back();
      figures_[word] = std::max(figures_[word], value);
    }
  } else if (line.starts_with("COVERAGE: ") || line.starts_with("LAYER: ")) {
    const auto is_same = [&](const std::string& old) {
      return old.starts_with(line.substr(0, line.rfind(' ') + 1));
    };
    const auto old = std::ranges::find_if(coverage_, is_same);
    (old == coverage_.end() ? coverage_.emplace_back() : *old) = line;
  } else if (line.starts_with("INFO: ") || line.starts_with("WARNING: ")) {
    // Every worker says these each time that it starts.
    constexpr size_t kMostRemembered = 10'000;
    if (said_.size() == kMostRemembered) said_.clear();
    if (said_.insert(line).second) PrintLine(line);
  } else if (!line.empty() && !line.starts_with("  ") && !line.starts_with("Done ") &&
             !line.starts_with("MUTATOR: ")) {
    PrintLine(line);
  }
}

size_t Relay::Figure(const std::string& name) const {
  const auto figure = figures_.find(name);
  return figure == figures_.end() ? 0 : figure->second;
}

void Relay::PrintCoverage() const {
  for (const std::string& line : coverage_) PrintLine(line);
}

}  // namespace dxp
