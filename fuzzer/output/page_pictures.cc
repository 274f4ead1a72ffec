
#include "fuzzer/output/page_pictures.h"

#include <absl/strings/escaping.h>

#include <cmath>

#include "corpus/formats/gzip.h"

namespace dxp::output {
namespace {

struct Grid {
  int64_t height = 1;
  int64_t width = 1;
  int64_t channels = 1;

  Grid Reduced(int64_t step) const {
    return {(height + step - 1) / step, (width + step - 1) / step, channels};
  }
  int64_t size() const { return height * width * channels; }
};

// A tensor's last axis that is longer than 1 runs across, and all others run down.
Grid GridOf(const Space& space) {
  if (space.kind == InputKind::kImage) return {space.shape[0], space.shape[1], space.shape[2]};
  int64_t width = 1;
  for (const int64_t size : space.shape) width = size > 1 ? size : width;
  return {space.size() / width, width};
}

// Calls `visit(place in the reduced grid, place in the whole one)` for every value.
void ForEachValue(const Grid& grid, int64_t step, const auto& visit) {
  const int64_t width = grid.Reduced(step).width;
  int64_t place = 0;
  for (int64_t y = 0; y < grid.height; ++y) {
    for (int64_t x = 0; x < grid.width; ++x) {
      const int64_t block = ((y / step * width) + (x / step)) * grid.channels;
      for (int64_t channel = 0; channel < grid.channels; ++channel) visit(block + channel, place++);
    }
  }
}

double Finite(double value) { return std::isfinite(value) ? value : 0; }

Json Plane(const std::vector<double>& values, const Grid& grid, int64_t step, double low,
           double unit, bool running) {
  std::string bytes;
  for (const double value : values) {
    bytes += static_cast<char>(std::clamp(std::lround((value - low) / unit), 0L, 255L));
  }
  for (int64_t i = grid.size() - 1; running && i >= grid.channels; --i) {
    bytes[i] = static_cast<char>(bytes[i] - bytes[i - grid.channels]);
  }
  return {{"width", grid.width},
          {"height", grid.height},
          {"channels", grid.channels},
          {"step", step},
          {"low", low},
          {"unit", unit},
          {"running", running},
          {"bytes", absl::WebSafeBase64Escape(Gzip(bytes))}};
}

}  // namespace

int64_t StepFor(const Space& space, int64_t side) {
  const Grid grid = GridOf(space);
  constexpr int64_t kLongest = 8;  // A side may be this much longer where the other is short.
  int64_t step = 1;
  for (Grid small = grid; small.height * small.width > side * side ||
                          std::max(small.height, small.width) > kLongest * side;) {
    small = grid.Reduced(++step);
  }
  return step;
}

Json SeedPlane(const Values& seed, const Space& space, int64_t step) {
  const Grid grid = GridOf(space);
  std::vector<double> means(grid.Reduced(step).size());
  std::vector<int> counts(means.size());
  ForEachValue(grid, step, [&](int64_t block, int64_t place) {
    means[block] += Finite(seed[place]);
    ++counts[block];
  });
  for (size_t i = 0; i < means.size(); ++i) means[i] /= counts[i];
  if (space.kind == InputKind::kImage) return Plane(means, grid.Reduced(step), step, 0, 1, true);
  const auto [low, high] = std::ranges::minmax(means);
  return Plane(means, grid.Reduced(step), step, low, high > low ? (high - low) / 255 : 1, true);
}

Json MaskPlane(const std::vector<uint8_t>& classes, const Shape& shape) {
  return Plane({classes.begin(), classes.end()}, {shape[0], shape[1]}, 1, 0, 1, false);
}

std::string SoundBytes(const Values& samples) {
  const std::vector<int16_t> whole(samples.begin(), samples.end());
  return absl::WebSafeBase64Escape(
      {reinterpret_cast<const char*>(whole.data()), whole.size() * sizeof(int16_t)});
}

Json ChangePlane(const Input& input, const Space& space, int64_t step) {
  const Grid grid = GridOf(space);
  std::vector<double> changes(grid.Reduced(step).size());
  double largest = 0;
  ForEachValue(grid, step, [&](int64_t block, int64_t place) {
    const double change = Finite(double{input.values[place]} - input.origin.root->values[place]);
    if (std::abs(change) > std::abs(changes[block])) changes[block] = change;
    largest = std::max(largest, std::abs(change));
  });
  constexpr double kZero = 127;
  const bool exact = largest == 0 || (space.whole && largest <= kZero);
  const double unit = exact ? 1 : largest / kZero;
  Json plane = Plane(changes, grid.Reduced(step), step, -kZero * unit, unit, false);
  plane["largest"] = largest;
  return plane;
}

}  // namespace dxp::output
