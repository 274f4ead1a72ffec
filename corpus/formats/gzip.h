#pragma once

#include <string>
#include <string_view>

namespace dxp::inline formats {

bool IsGzip(std::string_view bytes);

// The bytes depend on nothing but `bytes`.
// So few bytes take one block of a disk, packed or not, and packing them costs more than a small
// model's whole pass.
inline constexpr size_t kNotWorthPacking = 1536;

std::string Gzip(std::string_view bytes);

// Throws an InputError that starts with `name` if the stream is damaged, unpacks to more than
// `limit` bytes, or grows as only a bomb does.
std::string Gunzip(std::string_view bytes, const std::string& name, size_t limit);

}  // namespace dxp::inline formats
