// Prints how many inputs a second go forward and back through a model of one tensor, on all cores
// and in the batches of a campaign. See scripts/bench/shipped.py.
//
//   dxp-gradients MODEL SIZE...
#include <chrono>
#include <future>
#include <iostream>

#include "corpus/base/process.h"
#include "corpus/base/random.h"
#include "harnesses/models/load/model_file.h"

namespace dxp {
namespace {

double PerSecond(const Model& model, const Request& request) {
  using Clock = std::chrono::steady_clock;
  model.Run(request);
  const Clock::time_point start = Clock::now();
  size_t done = 0;
  for (; Clock::now() - start < std::chrono::seconds(2); done += request.inputs.size())
    model.Run(request);
  return done / std::chrono::duration<double>(Clock::now() - start).count();
}

void Measure(const std::string& path, std::span<char*> sizes) {
  BindOptions options{.space = {.kind = InputKind::kTensor, .low = -1, .high = 1, .whole = false}};
  for (const char* size : sizes) options.space.shape.push_back(std::stoi(size));
  Rng rng(1);
  options.probes.assign(3, Values(options.space.size()));
  for (Values& input : options.probes)
    std::ranges::generate(input, [&] { return rng.Uniform(-1, 1); });
  const auto model = ModelFile({.source = path, .name = path, .path = path}).Bind(options);

  const auto batch = static_cast<size_t>(std::clamp(6e8 / model->info().cost, 1.0, 64.0));
  const Request request{.inputs = std::vector<std::span<const float>>(batch, options.probes[0]),
                        .objectives = std::vector<Objective>(batch)};
  std::vector<std::future<double>> workers(Cores());
  for (auto& worker : workers)
    worker = std::async(std::launch::async, [&] { return PerSecond(*model, request); });
  double total = 0;
  for (auto& worker : workers) total += worker.get();
  std::cout << total << '\n';
}

}  // namespace
}  // namespace dxp

int main(int argc, char** argv) try {
  if (argc < 3) return 1;
  dxp::Measure(argv[1], {argv + 2, argv + argc});
  return 0;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
