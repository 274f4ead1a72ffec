
#include "fuzzer/state/counted_findings.h"

#include <charconv>

#include "corpus/base/hash.h"

namespace dxp::state {

void CountedFindings::NoteArtifact(const std::string& name) {
  const std::string key = Hex(Hash(name));
  if (keys_.empty()) first_key_ = key;
  keys_.insert(key);
}

void CountedFindings::Clear(const std::string& name) {
  const auto [first, last] = orphans_.equal_range(Hex(Hash(name)));
  std::error_code ignored;
  for (auto orphan = first; orphan != last; ++orphan)
    std::filesystem::remove(orphan->second, ignored);
}

const Path& CountedFindings::Own(const std::string& suffix) {
  if (own_.empty()) {
    own_ = stem_.string() + first_key_ + suffix;
    CreateFolder(own_.parent_path());
    ReadLines(own_, /*repair=*/true);
  }
  return own_;
}

std::string CountedFindings::Line(uint64_t seed, const std::string& bucket) {
  return Hex(seed) + ' ' + bucket;
}

void CountedFindings::Find() {
  const Path folder = stem_.parent_path();
  const std::string start = stem_.filename();
  orphans_.clear();
  std::error_code unknown;
  for (const auto& entry :
       std::filesystem::directory_iterator(folder.empty() ? "." : folder, unknown)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with(start)) continue;
    const std::string key = name.substr(start.size(), name.find('.', start.size()) - start.size());
    if (keys_.contains(key)) {
      tails_.try_emplace(entry.path());
    } else {
      orphans_.emplace(key, entry.path());
    }
  }
}

void CountedFindings::Read(const std::function<void(uint64_t, const std::string&)>& take) {
  for (auto& [file, tail] : tails_) {
    for (const std::string& line : tail.Read(file)) {
      uint64_t seed = 0;
      const char* end = line.data() + line.size();
      const char* space = std::from_chars(line.data(), end, seed, 16).ptr;
      if (space != end && *space == ' ') take(seed, std::string(space + 1, end));
    }
  }
}

}  // namespace dxp::state
