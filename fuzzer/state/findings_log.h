#pragma once

// The lines of findings.jsonl. docs/formats.md lists the fields.

#include "fuzzer/state/workdir.h"
#include "harnesses/finding.h"

namespace dxp::state {

struct LogLine {
  std::string artifact;
  bool untouched = false;
  uint64_t seed = 0;
  std::string bucket;
  float margin = 0;
  Json fields;
};

// A margin as JSON holds it: with a float's digits, and 1e38 for infinity.
double WrittenMargin(float margin);

// `provenance` is one line of JSON, since it is the same for every finding.
std::string WriteLogLine(const Finding& finding, const std::string& artifact,
                         const Harness& harness, const std::string& provenance,
                         std::optional<int> true_label = std::nullopt);

// A log's lines, without a torn last one. A missing log has none.
std::vector<std::string> ReadLog(const Path& log);

// Makes a log ready for the next line: a torn last line goes, and a whole one gets its line end.
void MendLog(const Path& log);

// Throws an InputError that names the log and the line, counted from 1.
LogLine ReadLogLine(const std::string& text, const Path& log, size_t number);

// A line, with the artifact that it names.
struct Logged {
  Path file;
  LogLine line;
};

// Each artifact that the logs name, once. Throws an InputError.
std::vector<Logged> ReadLogs(const Workdir& workdir);

}  // namespace dxp::state
