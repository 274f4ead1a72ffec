// Gives each live process of a campaign a suffix of its own for the files that it writes.
//
// Network file systems may lack locks, so a lease is a small file that names its holder, who
// touches it every second. A holder on this host is looked up; one on another is watched for a few
// seconds. So a killed process never blocks its successor.
#pragma once

#include <atomic>
#include <thread>

#include "corpus/base/files.h"

namespace dxp::inline corpus {

class Lease {
 public:
  // Takes the file `stem` + `suffix`. If a live process has it, a shard is refused with an
  // InputError, and a process without a suffix gets a spare one.
  Lease(const Path& stem, std::string suffix);
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease();

  const std::string& suffix() const { return suffix_; }

  // Throws an InputError if another process took this one for dead, and has the lease now.
  void Check() const;

 private:
  bool Take();
  void Renew(const std::stop_token& token);

  Path file_;
  std::string suffix_;
  std::string text_;
  std::atomic<bool> lost_ = false;
  std::jthread renewer_;  // None if another object of this process has the lease.
};

}  // namespace dxp::inline corpus
