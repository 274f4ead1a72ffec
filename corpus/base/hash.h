#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace dxp::inline base {

// XXH3, 64 bits.
uint64_t Hash(std::string_view bytes);
uint64_t Hash(std::span<const float> values);

// Sixteen lower-case digits, as `xxhsum -H3` prints them.
std::string Hex(uint64_t hash);

}  // namespace dxp::inline base
