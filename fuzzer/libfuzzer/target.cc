#include "fuzzer/libfuzzer/target.h"

#include "corpus/formats/formats.h"
#include "fuzzer/libfuzzer/changes.h"

namespace dxp::libfuzzer {
namespace {

// How often libFuzzer's wish is met with a blind change. These follow its feedback alone, which is
// all that leads into instrumented code.
constexpr float kBlindShare = 0.1F;

}  // namespace

Target::Target(Session& session) : session_(session), judge_(session) {
  if (session.arguments.mode == Mode::kFuzz && !session.campaign->corpus.seeds().empty())
    searches_.emplace(*session.campaign);
}

bool Target::Execute(std::string_view unit) {
  std::optional<Mutant> mutant = std::exchange(mutant_, std::nullopt);
  const bool fresh = mutant && mutant->unit == unit;
  const std::optional<Input> input = fresh ? std::move(mutant->input)
                                     : session_.arguments.mode == Mode::kFuzz
                                         ? ReadWithinBudget(unit)
                                         : session_.units->Read(unit);
  if (!input) return false;
  session_.preprocessing = true;
  Outcome outcome = judge_.Run(*input, fresh ? unit.size() : 0);
  session_.preprocessing = false;
  const bool found = outcome.answer.found;
  if (fresh && mutant->searched) searches_->Tell(std::move(outcome));
  return !fresh || !found;
}

std::string_view Target::Mutate(std::string_view unit, Rng rng) {
  if (!searches_) return {};
  if (!rng.Chance(kBlindShare)) {
    if (auto input = searches_->Next([&] { return ParentOf(unit); }, rng))
      return Propose(std::move(*input), /*searched=*/true);
  }
  std::optional<Input> parent = ReadWithinBudget(unit);
  if (!parent) {
    const Corpus& corpus = session_.campaign->corpus;
    const RootPtr root = corpus.seeds()[corpus.Pick(rng).seed].root;
    parent = {root->values, {root}};
  }
  return Propose(Nudge(session_.harness, *parent, rng), /*searched=*/false);
}

// libFuzzer asks for one as often as for a mutation, and asks again if it gets none.
std::string_view Target::CrossOver(std::string_view unit, std::string_view other, Rng rng) {
  if (!rng.Chance(kBlindShare)) return {};
  const std::optional<Input> parent = ReadWithinBudget(unit);
  const std::optional<Input> donor = ReadWithinBudget(other);
  std::optional<Input> child =
      parent && donor ? Splice(session_.harness, *parent, *donor, rng) : std::nullopt;
  return child ? Propose(std::move(*child), /*searched=*/false) : std::string_view();
}

std::optional<Input> Target::ReadWithinBudget(std::string_view unit) const {
  std::optional<Input> input = session_.units->Read(unit);
  if (!input || input->values == input->origin.root->values) return input;
  return session_.harness.RegionOf(*input) ? input : std::nullopt;
}

std::optional<Parent> Target::ParentOf(std::string_view unit) const {
  std::optional<Input> input = ReadWithinBudget(unit);
  const Seed* seed = input ? session_.Find(*input->origin.root) : nullptr;
  if (seed == nullptr) return std::nullopt;
  Parent parent{static_cast<size_t>(seed - session_.campaign->corpus.seeds().data())};
  if (input->values != seed->root->values)
    parent.entry = std::make_shared<Input>(std::move(*input));
  return parent;
}

std::string_view Target::Propose(Input input, bool searched) {
  std::string unit = Encode(input, session_.harness.space);
  return mutant_.emplace(std::move(input), std::move(unit), searched).unit;
}

}  // namespace dxp::libfuzzer
