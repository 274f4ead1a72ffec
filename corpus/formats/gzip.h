#pragma once

#include <string>
#include <string_view>

namespace dxp {

bool IsGzip(std::string_view bytes);

// The bytes depend on nothing but `bytes`.
std::string Gzip(std::string_view bytes);

// Throws an InputError that starts with `name` if the stream is damaged, unpacks to more than
// `limit` bytes, or grows as only a bomb does.
std::string Gunzip(std::string_view bytes, const std::string& name, size_t limit);

}  // namespace dxp
