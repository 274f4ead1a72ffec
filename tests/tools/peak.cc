// Times forward and input gradient through models of 28x28 digits on one core, in turn with a loop
// of nothing but multiply-adds. See scripts/bench/cores.py.
//
//   dxp-peak MODEL...
#include <chrono>
#include <iostream>

#include "corpus/base/random.h"
#include "harnesses/models/engines/chain/kernels.h"
#include "harnesses/models/load/model_file.h"

namespace dxp {
namespace {

double PerSecond(const std::function<double()>& work) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  double done = 0;
  while (Clock::now() - start < std::chrono::milliseconds(500)) done += work();
  return done / std::chrono::duration<double>(Clock::now() - start).count();
}

void Measure(std::span<char*> paths) {
  constexpr int kBatch = 64;
  BindOptions options{.space = {.shape = {28, 28, 1}}};
  Rng rng(1);
  options.probes.assign(kBatch, Values(options.space.size()));
  for (Values& input : options.probes) std::ranges::generate(input, [&] { return rng.Below(256); });
  std::vector<std::unique_ptr<Model>> models;
  for (const std::string path : paths)
    models.push_back(ModelFile({.source = path, .name = path, .path = path}).Bind(options));

  const Request request{.inputs = {options.probes.begin(), options.probes.end()},
                        .objectives = std::vector<Objective>(kBatch)};
  const double inputs = PerSecond([&] {
    for (const auto& model : models) model->Run(request);
    return kBatch;
  });
  std::cout << inputs << ' ' << PerSecond(BestLaneKernels().spin) << '\n';
}

}  // namespace
}  // namespace dxp

int main(int argc, char** argv) try {
  dxp::Measure({argv + 1, argv + argc});
  return 0;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
