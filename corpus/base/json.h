#pragma once

#include <nlohmann/json.hpp>

#include <cmath>
#include <concepts>
#include <limits>
#include <string>

namespace dxp::inline base {

template <typename T, typename Enable = void>
struct JsonConversion : nlohmann::adl_serializer<T, Enable> {};

// The library casts any number to the type that is asked for, even where that is undefined.
template <std::integral T>
  requires(!std::same_as<T, bool>)
struct JsonConversion<T> : nlohmann::adl_serializer<T> {
  template <typename Source>
  static void from_json(const Source& json, T& value) {  // NOLINT(readability-identifier-naming)
    using Limits = std::numeric_limits<T>;
    if (json.is_number()) {
      long double number = 0;  // It holds any of them exactly.
      nlohmann::from_json(json, number);
      if (!(number >= Limits::min() && number < std::ldexp(1.0L, Limits::digits)))
        throw Source::out_of_range::create(406, json.dump() + " is out of range", &json);
    }
    nlohmann::from_json(json, value);
  }
};

template <template <typename...> typename Object>
using JsonWith = nlohmann::basic_json<Object, std::vector, std::string, bool, int64_t, uint64_t,
                                      double, std::allocator, JsonConversion>;

using Json = JsonWith<nlohmann::ordered_map>;

// One line. File names need not be UTF-8, so bad bytes are replaced instead of refused.
inline std::string ToLine(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace dxp::inline base
