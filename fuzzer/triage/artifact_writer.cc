#include "fuzzer/triage/artifact_writer.h"

#include <fmt/ranges.h>

namespace dxp {

void ArtifactWriter::AddArtifact(const Path& file, std::string bytes, const Path& log,
                                 std::string line, std::function<void()> announce) {
  const std::scoped_lock lock(mutex_);
  batch_.artifacts[file] = std::move(bytes);
  batch_.logs[log].push_back(std::move(line));
  batch_.announcements.push_back(std::move(announce));
}

void ArtifactWriter::AddCount(const Path& journal, std::string line) {
  const std::scoped_lock lock(mutex_);
  batch_.journals[journal].push_back(std::move(line));
}

// In this order, a log never names a file that is missing, and a journal has its log.
void ArtifactWriter::Flush() {
  const std::scoped_lock lock(mutex_);
  const Batch batch = std::exchange(batch_, {});
  WriteFiles(batch.artifacts);
  for (const auto* files : {&batch.logs, &batch.journals}) {
    for (const auto& [file, lines] : *files)
      AppendLine(file, fmt::to_string(fmt::join(lines, "\n")));
  }
  for (const auto& announce : batch.announcements) announce();
}

void ArtifactWriter::FlushIfDue() {
  pace_.IfDue([&] { Flush(); });
}

}  // namespace dxp
