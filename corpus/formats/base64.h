// Base64 with the URL-safe alphabet of RFC 4648, without padding.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace dxp {

std::string ToBase64(std::string_view bytes);
std::optional<std::string> FromBase64(std::string_view text);

}  // namespace dxp
