#pragma once

#include <algorithm>
#include <vector>

namespace dxp {

// The value that this share of the others lies below; 0 if there are none.
inline double Quantile(std::vector<double> values, double share) {
  if (values.empty()) return 0;
  std::ranges::sort(values);
  return values[static_cast<size_t>(share * static_cast<double>(values.size() - 1))];
}

inline double Median(std::vector<double> values) { return Quantile(std::move(values), 0.5); }

}  // namespace dxp
