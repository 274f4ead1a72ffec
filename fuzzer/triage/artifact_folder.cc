#include "fuzzer/triage/artifact_folder.h"

#include <set>

#include "corpus/formats/formats.h"
#include "corpus/base/text.h"

namespace dxp {
namespace {

// "found/a-" is the folder "found" and the start "a-".
Path FolderOf(const std::string& prefix) { return Path(prefix + "x").parent_path(); }

bool IsArtifact(const Path& file, const Harness& harness) try {
  const Input input = harness.Read(file);
  return input.origin.rule.constraint != "none" || Encode(input, harness.space) == ReadFile(file);
} catch (const InputError&) {
  return false;
}

}  // namespace

std::vector<Path> LogsOf(const std::string& prefix) {
  const Path folder = FolderOf(prefix);
  const std::string start = Path(prefix + "findings.").filename();
  std::vector<Path> logs;
  std::error_code unknown;
  for (const auto& entry :
       std::filesystem::directory_iterator(folder.empty() ? "." : folder, unknown)) {
    const std::string name = entry.path().filename();
    if (name.starts_with(start) && name.ends_with(".jsonl")) logs.push_back(folder / name);
  }
  std::ranges::sort(logs);
  return logs;
}

std::string PrefixOf(const Path& path) {
  std::error_code unknown;
  if (std::filesystem::is_directory(path, unknown)) return path / "";
  const std::string name = path.filename();
  const size_t mark = name.rfind(name.ends_with(".jsonl") ? "findings." : "crash-");
  return path.parent_path() / name.substr(0, mark == std::string::npos ? 0 : mark);
}

void CheckExactPath(const Path& file, const Harness& harness) {
  if (IsVacant(file) || IsArtifact(file, harness)) return;
  throw InputError(
      "{} is no artifact for these models, and is left as it is. Name another "
      "-exact_artifact_path.",
      file.string());
}

std::vector<Logged> ReadLogs(const std::string& prefix) {
  std::vector<Logged> all;
  std::set<std::string> named;
  for (const Path& log : LogsOf(prefix)) {
    size_t number = 0;
    for (const std::string& text : ReadLog(log)) {
      if (++number; Trim(text).empty()) continue;
      LogLine line = ReadLogLine(text, log, number);
      if (!named.insert(line.artifact).second) continue;
      const Path file = log.parent_path() / line.artifact;
      all.push_back({file, std::move(line)});
    }
  }
  return all;
}

}  // namespace dxp
