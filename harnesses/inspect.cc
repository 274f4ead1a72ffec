#include "harnesses/inspect.h"

#include <fmt/ranges.h>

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
  std::optional<NamedDomain> named;
  const bool raw = MakeOracle(spec.oracle)->reads() == Oracle::Reads::kOutputs;
  std::vector<Inspection> inspections;
  for (const ModelSpec& given : spec.models) {
    ModelSpec model = given;

    if (raw) model.output_kind = OutputKind::kRaw;
    ModelFile file(model);
    if (inspections.empty()) {
      try {
        named = LoadNamedDomain(spec, {{model, file.port()}}, sources, messages);
      } catch (const InputError&) {
        named =
            LoadNamedDomain(spec, {{model, file.port()}}, {}, messages);  // The seeds' turn comes.
      }
    }
    if (named) named->prepare(file.preprocessing());
    Inspection& inspection = inspections.emplace_back(Inspection{given, file.port()});
    if (named) inspection.space = named->space;
    const Consumer consumer{file.spec(), file.port()};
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
      if (named && !seeds) seeds = {named->space, {{.values = named->example}}};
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
  std::string text = inspection.spec.name + "\n";
  const auto add_input = [&](const std::string& name, const Shape& shape, const std::string& type) {
    text += fmt::format("  input    {}{} {}\n", name.empty() ? "" : name + ": ",
                        shape.empty() ? "any shape," : dxp::Describe(shape), type);
  };
  if (port.inputs.empty()) add_input(port.name, port.shape, port.type);
  for (const Field& input : port.inputs) {
    add_input(input.name, input.shape, input.type);
    if (!input.categories.empty())
      text += fmt::format("           {}\n", FirstLine(fmt::format("{}", input.categories)));
  }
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
  if (!info.class_names.empty())
    text += fmt::format("  classes  {}\n", FirstLine(fmt::format("{}", info.class_names)));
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
