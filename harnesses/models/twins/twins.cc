#include "harnesses/models/twins/twins.h"

#include <ATen/ATen.h>

#include "harnesses/models/twins/trial.h"

namespace dxp {
namespace {

const BoundModel* WhiteBox(const Model& model) {
  const auto* bound = dynamic_cast<const BoundModel*>(&model);
  return bound != nullptr && bound->graph() != nullptr ? bound : nullptr;
}

// The nodes between a layer's activation and its exit that do more than round.
std::vector<std::string> Extras(const Side& side, const Segment& segment) {
  std::vector<std::string> names;
  if (segment.kind == Segment::Kind::kInput || segment.kind == Segment::Kind::kJoint) return names;
  for (const size_t index : segment.tail) {
    const Node& node = side.graph().nodes[index];
    if (node.role != Role::kIdentity && node.role != Role::kReshape) names.push_back(node.name);
  }
  return names;
}

class AlignedTwins : public Twins {
 public:
  AlignedTwins(const BoundModel& reference, const BoundModel& suspect,
               std::span<const Values> seeds)
      : reference_(reference, seeds[0]),
        suspect_(suspect, seeds[0]),
        links_(Align(reference_, suspect_, seeds)) {
    for (const Link& link : links_) {
      const Segment& own = *link.suspect;
      const bool plain = Extras(reference_, *link.reference).empty();
      sites_.push_back({own.name, link.reference->name, link.reference->node,
                        own.kind == Segment::Kind::kWeighted,
                        plain ? Extras(suspect_, own) : std::vector<std::string>(),
                        static_cast<int>(own.neurons() - link.reference->neurons())});
    }
  }

  bool MostlyAligned() const {
    const auto layers = [](const Side& side) {
      return std::ranges::count(side.segments, Segment::Kind::kWeighted, &Segment::kind);
    };
    const auto aligned = std::ranges::count_if(sites_, &Site::weighted);
    return aligned > 0 && 2 * aligned >= std::max(layers(reference_), layers(suspect_));
  }

  const std::vector<Site>& sites() const override { return sites_; }

  std::unique_ptr<Trial> Try(std::span<const float> input) const override {
    return MakeTrial(reference_, suspect_, links_, input);
  }

 private:
  Side reference_;
  Side suspect_;
  std::vector<Link> links_;
  std::vector<Site> sites_;
};

}  // namespace

std::unique_ptr<Twins> AlignTwins(const Model& reference, const Model& suspect,
                                  std::span<const Values> seeds) {
  const BoundModel* first = WhiteBox(reference);
  const BoundModel* second = WhiteBox(suspect);
  if (first == nullptr || second == nullptr || seeds.empty()) return nullptr;
  auto twins = std::make_unique<AlignedTwins>(*first, *second, seeds);
  if (!twins->MostlyAligned()) return nullptr;
  return twins;
}

bool Rounds(const Model& model) {
  const BoundModel* bound = WhiteBox(model);
  return bound != nullptr && bound->graph()->graph().approximate;
}

Place LocateNonFinite(const Model& model, std::span<const float> input) {
  const std::string node = model.FirstNonFinite(input);
  const BoundModel* bound = WhiteBox(model);
  if (node.empty() || bound == nullptr) return {};
  const Side side(*bound, input);
  LazyRun run(*bound, input);
  const auto is_bad = [&](size_t index) {
    const Node& one = side.graph().nodes[index];
    if (one.name != node) return false;
    return !run.Get(one.outputs[0]).isfinite().all().item<bool>();
  };
  for (const Segment& segment : side.segments) {
    if (std::ranges::none_of(segment.nodes, is_bad)) continue;
    const at::Tensor bad = run.Exit(segment).isfinite().all(1).logical_not().nonzero();
    if (bad.numel() != 1 || segment.neurons() == 1) return {segment.name};
    return {segment.name, bad.item<int>()};
  }
  return {};
}

}  // namespace dxp
