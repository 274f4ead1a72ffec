// Seeds that do not fit in memory wait in a file without a name, which ends with the process.
#pragma once

#include "corpus/base/files.h"
#include "corpus/base/input.h"

namespace dxp::inline corpus {

class SpillFile;

// A root that is in memory or in a spill file. It stands in for a RootPtr, but a spilled one is
// read for each use, so keep the RootPtr for as long as its values are needed.
class RootRef {
 public:
  RootRef() = default;
  // NOLINTNEXTLINE(google-explicit-constructor)
  RootRef(const RootPtr& root) : held_(root), hash_(root ? root->hash : 0) {}

  uint64_t hash() const { return hash_; }
  RootPtr Fetch() const;
  RootPtr operator->() const { return Fetch(); }
  operator RootPtr() const { return Fetch(); }  // NOLINT(google-explicit-constructor)

 private:
  friend class SpillFile;
  static constexpr size_t kInMemory = SIZE_MAX;

  std::shared_ptr<const void> held_;  // The root, or its spill file.
  uint64_t hash_ = 0;
  size_t offset_ = kInMemory;
};

// One thread may put while any fetch. Failures throw an InputError.
class SpillFile : public std::enable_shared_from_this<SpillFile> {
 public:
  // In $TMPDIR, or else in /var/tmp, since /tmp is often memory itself.
  SpillFile();
  SpillFile(const SpillFile&) = delete;
  SpillFile& operator=(const SpillFile&) = delete;
  ~SpillFile();

  const Path& folder() const { return folder_; }

  // For a root without text.
  RootRef Put(const Values& values, const std::string& name);

 private:
  friend class RootRef;
  RootPtr Get(size_t offset, uint64_t hash) const;
  void Read(void* to, size_t size, size_t& offset) const;

  Path folder_;
  int file_ = -1;
  size_t size_ = 0;
};

}  // namespace dxp::inline corpus
