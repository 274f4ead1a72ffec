#include "corpus/spill_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cmath>

#include "corpus/base/error.h"
#include "corpus/base/hash.h"

namespace dxp::inline corpus {
namespace {

// The name and the values follow it.
struct Header {
  uint32_t name = 0;
  uint32_t values = 0;
  uint32_t as_bytes = 0;
};

[[noreturn]] void Fail(const Path& folder, int code) {
  throw InputError(
      "cannot keep the seeds that exceed -max_seed_mb in {}: {}. Set TMPDIR to a folder with room.",
      folder.string(), std::generic_category().message(code));
}

bool IsByte(float value) {
  return !std::signbit(value) && value <= 255 && value == std::floor(value);
}

}  // namespace

RootPtr RootRef::Fetch() const {
  if (offset_ == kInMemory) return std::static_pointer_cast<const Root>(held_);
  return static_cast<const SpillFile*>(held_.get())->Get(offset_, hash_);
}

SpillFile::SpillFile() : folder_(access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp") {
  // NOLINTNEXTLINE(concurrency-mt-unsafe)
  if (const char* chosen = std::getenv("TMPDIR"); chosen != nullptr && *chosen != 0)
    folder_ = chosen;
  std::string name = folder_ / "dxp-seeds-XXXXXX";
  file_ = mkostemp(name.data(), O_CLOEXEC);
  if (file_ < 0) Fail(folder_, errno);
  unlink(name.c_str());
}

SpillFile::~SpillFile() { close(file_); }

RootRef SpillFile::Put(const Values& values, const std::string& name) {
  const bool as_bytes = std::ranges::all_of(values, IsByte);
  const Header header{static_cast<uint32_t>(name.size()), static_cast<uint32_t>(values.size()),
                      as_bytes ? 1U : 0U};
  std::string record(reinterpret_cast<const char*>(&header), sizeof header);
  record += name;
  if (as_bytes) {
    const std::vector<uint8_t> bytes(values.begin(), values.end());
    record.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  } else {
    record.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float));
  }
  RootRef root;
  root.held_ = shared_from_this();
  root.hash_ = Hash(values);
  root.offset_ = size_;
  for (std::string_view rest = record; !rest.empty();) {
    const ssize_t written = write(file_, rest.data(), rest.size());
    if (written < 0 && errno != EINTR) Fail(folder_, errno);
    if (written > 0) rest.remove_prefix(written);
  }
  size_ += record.size();
  return root;
}

void SpillFile::Read(void* to, size_t size, size_t& offset) const {
  for (size_t filled = 0; filled < size;) {
    const ssize_t count = pread(file_, static_cast<char*>(to) + filled, size - filled,
                                static_cast<off_t>(offset + filled));
    if (count == 0 || (count < 0 && errno != EINTR)) Fail(folder_, count == 0 ? EIO : errno);
    if (count > 0) filled += count;
  }
  offset += size;
}

RootPtr SpillFile::Get(size_t offset, uint64_t hash) const {
  Header header;
  Read(&header, sizeof header, offset);
  Root root{Values(header.values), std::string(header.name, '\0'), hash};
  Read(root.name.data(), root.name.size(), offset);
  if (header.as_bytes != 0) {
    std::vector<uint8_t> bytes(header.values);
    Read(bytes.data(), bytes.size(), offset);
    std::ranges::copy(bytes, root.values.begin());
  } else {
    Read(root.values.data(), root.values.size() * sizeof(float), offset);
  }
  return std::make_shared<const Root>(std::move(root));
}

}  // namespace dxp::inline corpus
