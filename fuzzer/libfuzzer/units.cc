
#include "fuzzer/libfuzzer/units.h"

#include <sys/mman.h>
#include <unistd.h>

#include "corpus/base/hash.h"

namespace dxp::libfuzzer {

Units::Units(const Harness& harness, const std::vector<Sample>& samples)
    : harness_(harness), scratch_(fdopen(memfd_create("unit", MFD_CLOEXEC), "w"), std::fclose) {
  if (!scratch_) throw std::system_error(errno, std::generic_category(), "memfd_create");
  std::unordered_map<uint64_t, RootPtr> known;
  for (const Sample& sample : samples) {
    const RootPtr own = sample.origin ? sample.origin->root
                        : sample.root ? sample.root
                                      : MakeRoot(sample.values, sample.name);
    const auto [root, is_new] = known.try_emplace(own->hash, own);
    if (is_new) roots_.push_back(own);
    const auto in_same_file = [&](const Sample& other) {
      return other.file == sample.file && other.name != sample.name;
    };
    if (&sample != samples.data() && in_same_file(*(&sample - 1))) continue;
    if (&sample != &samples.back() && in_same_file(*(&sample + 1))) {
      data_sets_.push_back(sample.file);
      continue;
    }
    largest_file_ = std::max(largest_file_, sample.bytes);
    mutant_bytes_ += sample.origin ? sample.bytes : 0;
    if (!sample.origin) seed_files_[Hash(ReadFile(sample.file))] = root->second;
  }
}

std::optional<Input> Units::Read(std::string_view unit) const {
  if (const auto seed = seed_files_.find(Hash(unit)); seed != seed_files_.end())
    return Input{seed->second->values, {seed->second}};
  const int file = fileno(scratch_.get());
  if (ftruncate(file, 0) != 0 || pwrite(file, unit.data(), unit.size(), 0) != std::ssize(unit))
    throw std::bad_alloc();
  try {
    Input input = harness_.Read(fmt::format("/proc/self/fd/{}", file));
    // Bytes without an origin would pass for a seed, under the name of the scratch file.
    if (input.origin.root->name != std::to_string(file)) return input;
  } catch (const InputError&) {
    return std::nullopt;  // Loading the folders has warned of it.
  }
  return std::nullopt;
}

}  // namespace dxp::libfuzzer
