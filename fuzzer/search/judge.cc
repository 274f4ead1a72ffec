#include "fuzzer/search/judge.h"

namespace dxp {
namespace {

using Inputs = std::vector<InputPtr>;

Inputs InputsOf(std::span<const RootRef> roots) {
  Inputs inputs;
  for (const RootPtr root : roots)
    inputs.push_back(std::make_shared<Input>(root->values, Origin{root}));
  return inputs;
}

Inputs InputsOf(std::span<const Entry> entries) {
  Inputs inputs;
  for (const Entry& entry : entries) inputs.push_back(entry.input);
  return inputs;
}

Examined Run(const Campaign& campaign, const Inputs& inputs, Taps taps) {
  Request request{.taps = taps};
  for (const InputPtr& input : inputs) request.inputs.emplace_back(input->values);
  const Watch::Call call(campaign.watch, [&] {
    std::vector<Input> copies;
    for (const InputPtr& input : inputs) copies.push_back(*input);
    return copies;
  });
  return Examine(campaign.harness, request);
}

// `seeds` has a reference for each row, or none if the rows are untouched seeds.
Judged Judge(const Campaign& campaign, const Inputs& inputs, const std::vector<Reference>& seeds) {
  const Harness& harness = campaign.harness;
  Judged judged{Run(campaign, inputs, seeds.empty() ? Taps::kDetailed : Taps::kNeurons)};
  for (size_t row = 0; row < inputs.size(); ++row) {
    const Matrix scores = ScoresOf(judged.examined, row);
    const Reference seed = seeds.empty() ? harness.oracle->Refer(scores) : seeds[row];
    if (harness.oracle->Judge(scores, seed).kind == Verdict::Kind::kAgreement &&
        !judged.examined.HasOtherFault(row))
      continue;
    const Watch::Call call(campaign.watch, [&] { return std::vector{*inputs[row]}; });
    judged.doubtful[row] = harness.Confirm(inputs[row]->values, seeds.empty() ? nullptr : &seed);
  }
  return judged;
}

}  // namespace

Examined RunRoots(const Campaign& campaign, std::span<const RootRef> roots, Taps taps) {
  return Run(campaign, InputsOf(roots), taps);
}

Examined RunEntries(const Campaign& campaign, std::span<const Entry> entries) {
  return Run(campaign, InputsOf(entries), Taps::kNeurons);
}

Judged JudgeRoots(const Campaign& campaign, std::span<const RootRef> roots) {
  return Judge(campaign, InputsOf(roots), {});
}

Judged JudgeEntries(const Campaign& campaign, std::span<const Entry> entries) {
  std::vector<Reference> seeds;
  for (const Entry& entry : entries) {
    const Seed& seed = campaign.corpus.seeds()[campaign.places.at(entry.input->origin.root->hash)];
    seeds.push_back({seed.label, seed.outputs});
  }
  return Judge(campaign, InputsOf(entries), seeds);
}

size_t SeedMemory(const Options& options) {
  constexpr size_t kUsualMegabytes = 1024;
  if (options.max_seed_mb > 0) return options.max_seed_mb << 20;
  const size_t limit = options.rss_limit_mb > 0 ? options.rss_limit_mb / 8 : kUsualMegabytes;
  return std::min(limit, kUsualMegabytes) << 20;
}

}  // namespace dxp
