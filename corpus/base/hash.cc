#include "corpus/base/hash.h"

#include <fmt/format.h>
#include <xxhash.h>

namespace dxp::inline base {

uint64_t Hash(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

uint64_t Hash(std::span<const float> values) {
  return XXH3_64bits(values.data(), values.size_bytes());
}

std::string Hex(uint64_t hash) { return fmt::format("{:016x}", hash); }

}  // namespace dxp::inline base
