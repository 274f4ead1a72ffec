#include "harnesses/inspect.h"

#include <array>

#include "corpus/base/hash.h"
#include "corpus/base/text.h"
#include "harnesses/constraints.h"
#include "harnesses/domains/named_domain.h"

namespace dxp::inline harnesses {

std::vector<Inspection> Inspect(const HarnessSpec& spec, SeedSources sources,
                                const Messages& messages) {
  sources.max_seeds = 1;
  const bool has_seeds = !sources.data_sets.empty() || !sources.paths.empty();
  const std::optional<NamedDomain> named = LoadNamedDomain(spec, {}, messages);
  const bool raw = MakeOracle(spec.oracle)->reads() == Oracle::Reads::kOutputs;
  std::vector<Inspection> inspections;
  for (const ModelSpec& given : spec.models) {
    ModelSpec model = given;
    if (named) named->prepare(model);
    if (raw) model.output_kind = OutputKind::kRaw;
    ModelFile file(model);
    Inspection& inspection = inspections.emplace_back(Inspection{given, file.port()});
    if (named) inspection.space = named->space;
    const Consumer consumer{model, file.port()};
    try {
      std::optional<LoadedSeeds> seeds;
      try {
        if (has_seeds) {
          seeds = named ? LoadSeeds(sources, named->space, {})
                        : LoadSeeds(sources, {consumer}, spec.input, {});
        }
      } catch (const InputError& error) {
        messages.warning(error.what());
      }
      if (named) CheckWidth(consumer, named->space, spec.input.features);
      if (named && !seeds) {
        const bool sparse = named->space.kind == InputKind::kSet;
        seeds = {named->space, {{.values = Values(sparse ? 0 : named->space.size())}}};
      }
      if (!seeds) seeds = InventSeeds(consumer, spec.input);
      if (!seeds) throw InputError("it declares no input shape. Give it a seed to run on.");
      const BindOptions options{seeds->space, {seeds->samples[0].values}, "cpu", false, messages};
      inspection.info = std::move(file).Bind(options)->info();
      inspection.space = seeds->space;
    } catch (const InputError& error) {
      inspection.problem = error.what();
    }
  }
  return inspections;
}

std::string Describe(const Inspection& inspection) {
  const Port& port = inspection.declared;
  std::string text = fmt::format(
      "{}\n  input    {}{} {}\n", inspection.spec.name, port.name.empty() ? "" : port.name + ": ",
      port.shape.empty() ? "any shape," : dxp::Describe(port.shape), port.type);
  if (port.scale)
    text += fmt::format("           scale {:.6g}, zero point {}\n", *port.scale, port.zero_point);
  if (port.token_ids) text += "           token ids\n";
  if (!inspection.info) return text + fmt::format("  not run: {}\n", inspection.problem);
  const ModelInfo& info = *inspection.info;
  text += fmt::format("  fed      {}\n", info.input);
  for (size_t i = 0; i < info.all_outputs.size(); ++i) {
    const OutputInfo& output = info.all_outputs[i];
    const bool scores = i == info.main_output && info.outputs != OutputKind::kRaw;
    text += fmt::format("  output   {} in {}\n",
                        scores ? fmt::format("{} {}", info.classes, dxp::Describe(info.outputs))
                               : DescribeContent(output),
                        dxp::Describe(output));
  }
  text += fmt::format("  runtime  {}\n  hash     {}\n", info.runtime, Hex(info.hash));
  if (!info.white_box()) return text + fmt::format("  black box: {}\n", info.black_box_reason);

  text += fmt::format(
      "  neurons  {} in {}; white box, {}\n", info.neurons, Count(info.layers.size(), "layer"),
      info.on_lane_kernels                     ? "runs in batches on our vector kernels"
      : info.on_packed_kernels && info.batches ? "runs in batches with packed weights"
      : info.batches                           ? "runs in batches"
                                               : "runs one input at a time");
  constexpr std::array kKinds = {"convolution", "dense", "pooling", "softmax"};
  for (const Layer& layer : info.layers) {
    text += fmt::format("    {:>6}  {:<11}  {}\n", layer.size,
                        kKinds.at(static_cast<size_t>(layer.kind)), layer.name);
  }
  return text;
}

}  // namespace dxp::inline harnesses
