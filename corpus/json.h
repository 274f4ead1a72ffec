#pragma once

#include <nlohmann/json.hpp>

#include <string>

namespace dxp {

using Json = nlohmann::ordered_json;

// One line. File names need not be UTF-8, so bad bytes are replaced instead of refused.
inline std::string ToLine(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace dxp
