// What we refuse to load. docs/onnx.md states the same figures.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <span>
#include <stdexcept>

namespace dxp::onnx {

inline constexpr int64_t kMaxWeightBytes = int64_t{8} << 30;  // Of all external weights together.
inline constexpr int64_t kMaxValues = int64_t{1} << 28;       // In an input or a computed tensor.
inline constexpr int64_t kMaxNodes = 200'000;                 // With every function written out.
inline constexpr int64_t kMaxTurns = 100'000;  // Of a loop, with the loops inside it.
inline constexpr int kMaxDepth = 24;           // Of subgraphs and function calls.
inline constexpr int kMaxRank = 32;
inline constexpr size_t kMaxSequence = 10'000;  // Of tensors. Each insertion copies the list.

// A fault that no runtime should be asked to load. The message goes on from the file's name.
class BadFile : public std::runtime_error {
 public:
  template <typename... Args>
  explicit BadFile(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

// A product that cannot overflow. Sizes that are not fixed count as 1.
inline double CountValues(std::span<const int64_t> shape) {
  double count = 1;
  for (const int64_t size : shape) count *= size < 0 ? 1 : static_cast<double>(size);
  return count;
}

// For a tensor whose size the file chooses freely.
inline void CheckSize(double values) {
  if (values <= kMaxValues) return;
  throw BadFile("asks for a tensor of {:.3g} values; the limit is {}", values, kMaxValues);
}

}  // namespace dxp::onnx
