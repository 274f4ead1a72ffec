#pragma once

#include <algorithm>
#include <span>
#include <vector>

namespace dxp::inline model_api {

// Stored row by row.
struct Matrix {
  size_t columns = 0;
  std::vector<float> data;

  Matrix() = default;
  Matrix(size_t rows, size_t width) : columns(width), data(rows * width) {}

  // Adds a row. Zeros fill it, or the other rows, to the longer length.
  void Append(std::span<const float> row) {
    const size_t count = rows();
    if (row.size() > columns) {
      Matrix wider(count, row.size());
      for (size_t i = 0; i < count; ++i) std::ranges::copy((*this)[i], wider[i].begin());
      *this = std::move(wider);
    }
    data.resize((count + 1) * columns);
    std::ranges::copy(row, (*this)[count].begin());
  }

  size_t rows() const { return columns == 0 ? 0 : data.size() / columns; }

  std::span<float> operator[](size_t row) { return {data.data() + (row * columns), columns}; }
  std::span<const float> operator[](size_t row) const {
    return {data.data() + (row * columns), columns};
  }
};

}  // namespace dxp::inline model_api
