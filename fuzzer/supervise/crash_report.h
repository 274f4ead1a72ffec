// A runtime that crashes, hangs or uses up the memory cannot be recovered, so its process ends. It
// leaves a report of the inputs that were in flight, for a fresh process to try (crashing_input.h).
#pragma once

#include <optional>

#include "fuzzer/config/process_config.h"
#include "harnesses/finding.h"

namespace dxp::supervise {

int ExitCodeOf(Failure failure, const config::ProcessConfig& process);

struct CrashReport {
  Failure failure = Failure::kCrash;
  std::string what;             // "died of signal 11 (Segmentation fault)"
  std::vector<Input> suspects;  // The likeliest first.
  bool loading = false;         // Whether the models were being tried before the run.
  bool plain = false;           // Whether that was on seeds alone, without made-up inputs.
  size_t memory_limit = 0;      // In megabytes.
  double seconds = 0;           // Since the run began.
};

// A file without a name, which passes from a process to its children or to its next program.
class MemoryFile {
 public:
  MemoryFile();
  explicit MemoryFile(int descriptor) : descriptor_(descriptor) {}
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile();

  int descriptor() const { return descriptor_; }

  // Under this name it can be read and appended to.
  Path path() const;

  bool Write(const CrashReport& crash) const;

  // Reads the report and empties the file. Returns nothing if it is empty or incomplete.
  std::optional<CrashReport> Take() const;

 private:
  int descriptor_;
};

}  // namespace dxp::supervise
