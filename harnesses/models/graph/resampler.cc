#include "harnesses/models/graph/resampler.h"

#include <ATen/ATen.h>

#include <numbers>

namespace dxp::inline graph {
namespace {

double Sinc(double x) {
  return x == 0 ? 1 : std::sin(std::numbers::pi * x) / (std::numbers::pi * x);
}

// Beyond this distance a filter is 0.
double Support(Filter filter) {
  if (filter == Filter::kLanczos) return 3;
  return filter == Filter::kBicubic ? 2 : 1;
}

double Weight(Filter filter, double distance) {
  const double x = std::abs(distance);
  if (x >= Support(filter)) return 0;
  if (filter == Filter::kLanczos) return Sinc(x) * Sinc(x / 3);
  if (filter == Filter::kBilinear) return 1 - x;
  return x < 1 ? (((1.5 * x) - 2.5) * x * x) + 1 : -0.5 * (((((x - 5) * x) + 8) * x) - 4);
}

struct Table {
  std::vector<int64_t> starts;
  std::vector<int64_t> sources;
  std::vector<double> weights;
};

// Pillow adds up its steps here, and where it multiplied, ties would fall otherwise.
Table NearestTable(int64_t before, int64_t size) {
  Table table{.weights = std::vector<double>(size, 1)};
  const double ratio = static_cast<double>(before) / size;
  double centre = ratio / 2;
  for (int64_t place = 0; place < size; ++place, centre += ratio) {
    table.starts.push_back(place);
    table.sources.push_back(std::min<int64_t>(centre, before - 1));
  }
  return table;
}

// The weights are multiples of 2^-22, as in Pillow, so that sums of doubles are exact.
Table FilterTable(int64_t before, int64_t size, Filter filter) {
  const double ratio = static_cast<double>(before) / size;
  const double stretch = std::max(ratio, 1.0);
  const double reach = stretch * Support(filter);
  Table table;
  for (int64_t place = 0; place < size; ++place) {
    const double centre = (place + 0.5) * ratio;
    const int64_t end = std::min<int64_t>(std::floor(centre + reach + 0.5), before);
    table.starts.push_back(std::ssize(table.sources));
    double sum = 0;
    for (auto source = std::max<int64_t>(std::floor(centre - reach + 0.5), 0); source < end;
         ++source) {
      table.sources.push_back(source);
      sum += table.weights.emplace_back(Weight(filter, (source - centre + 0.5) / stretch));
    }
    for (double& weight : std::span(table.weights).subspan(table.starts.back()))
      weight = std::round(weight / sum * 0x1p22) * 0x1p-22;
  }
  return table;
}

}  // namespace

at::Tensor StraightThrough(const at::Tensor& values, const at::Tensor& rounded) {
  return values.requires_grad() ? rounded.detach() + (values - values.detach()) : rounded;
}

Resampler::Resampler(const Shape& from, const Shape& to, Filter filter, at::Device device) {
  for (const int64_t side : {1, 0}) {
    if (from[side] == to[side]) continue;
    const Table table = filter == Filter::kNearest ? NearestTable(from[side], to[side])
                                                   : FilterTable(from[side], to[side], filter);
    passes_.push_back({side + 1, at::tensor(table.starts).to(device),
                       at::tensor(table.sources).to(device), at::tensor(table.weights).to(device)});
  }
}

at::Tensor Resampler::operator()(const at::Tensor& images) const {
  if (passes_.empty()) return images;
  at::Tensor pixels = images.to(at::kDouble);
  for (const Pass& pass : passes_) {
    const at::Tensor lines = pixels.movedim(pass.axis, 0);
    const at::Tensor sums = std::get<0>(at::embedding_bag(
        lines.reshape({lines.size(0), -1}), pass.sources, pass.starts,
        /*scale_grad_by_freq=*/false, /*mode=*/0, /*sparse=*/false, pass.weights));
    Shape shape = lines.sizes().vec();
    shape[0] = pass.starts.numel();
    const at::Tensor rounded = (sums.detach() + 0.5).floor_().clamp_(0, 255);
    pixels = StraightThrough(sums, rounded).view(shape).movedim(0, pass.axis);
  }
  return pixels.to(images.scalar_type()).contiguous();
}

}  // namespace dxp::inline graph
