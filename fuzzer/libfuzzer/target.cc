
#include "fuzzer/libfuzzer/target.h"

#include "mutators/core/moves.h"
#include "mutators/strategy.h"

namespace dxp::libfuzzer {
namespace {

// Mutations of the very units that libFuzzer chooses. They need no model, and both stay inside the
// budget of the parent's root. A parent is a root, or a mutant within today's budget.

struct Position {
  std::unique_ptr<Region> region;
  Point point;

  Input Render() const {
    Input input{.origin = region->OriginAt(point)};
    region->Render(point, input.values);
    return input;
  }
};

// A root begins a lineage under `constraint`.
Position Open(const Harness& harness, const Input& input, const Constraint& constraint, Rng& rng) {
  Position place{harness.RegionOf(input)};
  if (place.region) {
    place.point = place.region->Locate(input.values);
  } else {
    const RootPtr& root = input.origin.root;
    place.region = constraint.Open(root, constraint.Place(*root, {}, rng));
    place.point = place.region->box().rest;
  }
  return place;
}

// A random valid change.
Input Nudge(const Harness& harness, const Input& parent, Rng& rng) {
  Position place =
      Open(harness, parent, *harness.constraints[rng.Below(harness.constraints.size())], rng);
  const Box& box = place.region->box();
  if (place.point.empty()) return place.Render();
  if (rng.Chance(0.25F)) {
    Jitter(box, rng.Uniform(0.1F, 1), rng, place.point);
  } else {
    Patch(box, std::pow(0.01F, rng.Uniform()), rng.Uniform(0.1F, 2), rng, place.point);
  }
  return place.Render();
}

// Gives a stretch of the parent the change that the donor has there. Nothing if the donor is a
// root, or was changed in another way.
std::optional<Input> Splice(const Harness& harness, const Input& parent, const Input& donor,
                            Rng& rng) {
  const std::string& name = donor.origin.rule.constraint;
  const auto constraint = std::ranges::find(harness.constraints, name, &Constraint::name);
  if (constraint == harness.constraints.end()) return std::nullopt;
  const Position from = Open(harness, donor, **constraint, rng);
  Position to = Open(harness, parent, **constraint, rng);
  const size_t size = std::min(from.point.size(), to.point.size());
  if (size == 0 || to.region->origin().rule.constraint != name) return std::nullopt;

  const Box& box = to.region->box();
  const size_t first = rng.Below(size);
  const size_t last = first + rng.Below(size - first);
  for (size_t i = first; i <= last; ++i) {
    const float change = from.point[i] - from.region->box().rest[i];
    to.point[i] = std::clamp(box.rest[i] + change, box.low[i], box.high[i]);
  }
  return to.Render();
}

// How often libFuzzer's wish is met with a blind change. These follow its feedback alone, which is
// all that leads into instrumented code.
constexpr float kBlindShare = 0.1F;

}  // namespace

Target::Target(Session& session) : session_(session), judge_(session) {
  engine::Campaign& campaign = *session.campaign;
  if (session.arguments.mode != Mode::kFuzz || campaign.corpus.seeds().empty()) return;
  campaign.scheduler =
      engine::Scheduler(MakeMutators(campaign.config.search.strategy, campaign.context()));
  searches_.emplace(campaign.context(), campaign.runner, campaign.runner.batch,
                    campaign.scheduler.size());
}

// The searches take their gradient steps here, in batches. What one of them wants judged becomes
// libFuzzer's next mutant, and that search goes on once Execute has the answer.
std::optional<Input> Target::NextOfSearches(std::string_view unit, Rng& rng) {
  engine::Campaign& campaign = *session_.campaign;
  campaign.Commit(searches_->TakeResult());
  campaign.Fill(*searches_, searches_->room(), rng, [&](Job& job) {
    // A mutator that keeps notes on its parents must also choose them.
    if (!job.learn && rng.Chance(0.5F)) job.parent = ParentOf(unit).value_or(job.parent);
  });
  return searches_->NextToJudge();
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
  if (fresh && mutant->searched) {
    const state::Buckets::Novelty& novelty = outcome.novelty;
    searches_->AnswerLast(std::move(outcome.answer), {.seeds = novelty.seed,
                                                      .buckets = novelty.bucket,
                                                      .findings = novelty.finding,
                                                      .discoveries = outcome.discovery});
  }
  return !fresh || !found;
}

std::string_view Target::Mutate(std::string_view unit, Rng rng) {
  if (!searches_) return {};
  if (!rng.Chance(kBlindShare)) {
    if (auto input = NextOfSearches(unit, rng))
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
