#include "harnesses/models/graph/output_positions.h"

#include "corpus/base/text.h"

namespace dxp::inline graph {
namespace {

using Kind = Positions::Kind;

// Two axes of pixels, and perhaps the shorter first or last one of classes.
Positions ReadMask(const OutputInfo& output, const Ending& ending, bool told) {
  constexpr int64_t kFewestPixels = 4;
  Shape shape = output.shape;
  if (shape.size() > 2 && shape[0] == 1) shape.erase(shape.begin());
  if (shape.size() == 2) shape.insert(shape.begin(), 1);
  if (shape.size() != 3) return {};
  // PyTorch's layout is the usual one, and a square map is likelier than one as wide as its
  // classes.
  const bool first = shape[1] == shape[2] || (shape[0] != shape[1] && shape[0] <= shape[2]);
  const Positions mask{.kind = Kind::kMask,
                       .width = shape[first ? 0 : 2],
                       .channels_first = first,
                       .probabilities = output.probabilities,
                       .exclusive = ending.kind != Ending::Kind::kSigmoid,
                       .labels = output.holds == OutputInfo::Holds::kLabels,
                       .columns = shape[first ? 2 : 1]};
  if (told) return mask;
  if (std::min(shape[1], shape[first ? 2 : 0]) < kFewestPixels ||
      NameSays(output.name, {"feat", "hidden", "emb", "depth", "heat", "latent", "proto", "flow"}))
    return {};
  // A picture that a model makes may end in a sigmoid too.
  const bool is_mask =
      mask.labels || ending.kind == Ending::Kind::kSoftmax ||
      (ending.kind == Ending::Kind::kSigmoid && mask.width != 3) ||
      NameSays(output.name, {"mask", "seg", "logit", "prob", "alpha", "matte"}) ||
      (ending.kind == Ending::Kind::kLinear && mask.width > 4 && mask.width < mask.columns);
  return is_mask ? mask : Positions();
}

}  // namespace

Positions ReadPositions(const OutputInfo& output, const Ending& ending, Medium medium,
                        std::string_view oracle) {
  using Holds = OutputInfo::Holds;
  if (output.holds == Holds::kVarying) return {.least_score = ending.least_score};
  if (output.holds == Holds::kUnreadable) return {};
  if (oracle == "mask" || (medium == Medium::kPixels && output.shape.size() > 2)) {
    constexpr int64_t kLeastSide = 16;
    const bool is_plane = ending.kind == Ending::Kind::kSigmoid && output.shape.size() == 3 &&
                          std::min(output.shape[1], output.shape[2]) >= kLeastSide &&
                          std::max(output.shape[1], output.shape[2]) <=
                              3 * std::min(output.shape[1], output.shape[2]);
    const bool is_table = output.shape.size() == 3 && output.holds != Holds::kLabels && !is_plane &&
                          !NameSays(output.name, {"mask", "seg", "alpha", "matte"});
    if (oracle == "mask" || !is_table) return ReadMask(output, ending, oracle == "mask");
  }
  if (output.shape.size() < 2 || output.holds == Holds::kLabels) return {};

  Positions positions{.width = output.shape.back(), .probabilities = output.probabilities};
  const bool is_sequence =
      output.shape.size() == 3 && positions.width > 1 &&
      (output.shape[0] == 1 || output.shape[1] == 1) &&
      (output.is_map() || medium == Medium::kTokens || medium == Medium::kSound);
  const bool features =
      ending.kind == Ending::Kind::kQuantity || NameSays(output.name, {"hidden", "emb", "feat"});
  const bool is_sequential = medium == Medium::kTokens || medium == Medium::kSound;
  const bool scores = ending.kind == Ending::Kind::kSoftmax ||
                      NameSays(output.name, {"logit", "prob", "log prob"}) ||
                      (is_sequential && !features && ending.kind == Ending::Kind::kLinear);
  if (oracle == "tokens" || oracle == "ctc") {
    positions.kind = oracle == "ctc" ? Kind::kTranscript : Kind::kTokens;
  } else if (is_sequence && scores && ending.kind != Ending::Kind::kSigmoid) {
    positions.kind = medium == Medium::kSound ? Kind::kTranscript : Kind::kTokens;
  } else if (is_sequential && (is_sequence ? features || oracle == "cosine"
                                           : !output.is_map() && NameSays(output.name, {"emb"}))) {
    positions.kind = Kind::kEmbeddings;
  }
  return positions.kind == Kind::kNone ? Positions() : positions;
}

}  // namespace dxp::inline graph
