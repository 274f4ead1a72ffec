#pragma once

#include <span>
#include <vector>

namespace dxp::inline model_api {

// Stored row by row.
struct Matrix {
  size_t columns = 0;
  std::vector<float> data;

  Matrix() = default;
  Matrix(size_t rows, size_t width) : columns(width), data(rows * width) {}

  size_t rows() const { return columns == 0 ? 0 : data.size() / columns; }

  std::span<float> operator[](size_t row) { return {data.data() + (row * columns), columns}; }
  std::span<const float> operator[](size_t row) const {
    return {data.data() + (row * columns), columns};
  }
};

}  // namespace dxp::inline model_api
