#include "fuzzer/cli/flag_setters.h"
#include "mutators/strategy.h"

namespace dxp {

std::vector<Flag> StrategyFlags() {
  const auto weight = [](const std::string& text) { return ReadNumber(text, 0, INFINITY); };
  return {
      {"lambda1", "F",
       "DeepXplore and Multi-Topk: the weight of the target model against the others.",
       Set(&Options::lambda1, weight)},
      {"lambda2", "F", "Their weight of the neurons.", Set(&Options::lambda2, weight)},
      {"step", "F", "DeepXplore's step, MaXplore's rate, or the deviation of TensorFuzz's noise.",
       Set(&Options::step, ReadPositive)},
      {"steps", "N", "The most steps, or mutants, from one parent.", Whole(&Options::steps, 1)},
      {"cycles", "N", "End after N searches for each seed.", Whole(&Options::cycles)},
      {"target_model", "NAME",
       "The model to push away or to cover, by its name or its place from 0. The default is any.",
       Set(&Options::target_model, ReadWord)},
      {"target_layer", "NAME",
       "MaXplore: the layer to push, as -inspect names it. The default is any convolution.",
       Set(&Options::target_layer, ReadWord)},
      {"maxplore_k", "6", "How many of the layer's largest values Topk pushes.",
       Whole(&Options::maxplore_k, 1)},
      {"mutators", "A,B",
       fmt::format("Those of -strategy=auto that take part: any of {}.",
                   fmt::join(MutatorNames(), ", ")),
       Set(&Options::mutators,
           [](const std::string& text) { return ReadChoices(text, MutatorNames()); })},
  };
}

}  // namespace dxp
