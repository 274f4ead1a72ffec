#pragma once

// TensorFuzz's coverage: a vector is new if no kept one lies within a distance. That depends on
// what came before, so unlike a criterion it has no fixed features.

#include <memory>
#include <span>

namespace dxp::inline coverage {

class Neighbours {
 public:
  // Nothing is new after so many, which bounds the memory.
  static constexpr size_t kMost = 100'000;

  Neighbours(size_t dimensions, float distance);
  Neighbours(Neighbours&&) noexcept;
  ~Neighbours();

  // Keeps the vector if it is finite and new, and returns whether it did.
  bool Add(std::span<const float> vector);
  size_t size() const;

 private:
  struct Index;
  std::unique_ptr<Index> index_;
  float distance_;
};

}  // namespace dxp::inline coverage
