#include "fuzzer/analysis/replies.h"

#include <cmath>

#include "harnesses/models/api/input_fit.h"
#include "harnesses/oracles/boxes.h"
#include "harnesses/oracles/mask.h"

namespace dxp::analysis {
namespace {

// Corners are shares of the model's input, or else its pixels.
std::vector<Detection> BoxesInPicture(std::span<const float> scores, const ModelInfo& info,
                                      const Harness& harness) {
  constexpr size_t kMost = 100;
  constexpr float kMostForShares = 2;
  std::vector<Detection> boxes = ConfidentBoxes(scores, harness.oracle_spec);
  boxes.resize(std::min(boxes.size(), kMost));
  const std::optional<ImagePort> port = AsImagePort(info.port, info.preprocessing.layout);
  const bool in_pixels = port && std::ranges::any_of(boxes, [](const Detection& box) {
                           return std::max(box.right, box.bottom) > kMostForShares;
                         });
  // TensorFlow's detectors put the row first.
  const bool rows_first = std::ranges::any_of(info.box_outputs, [&](size_t place) {
    return info.all_outputs[place].name.starts_with("detection_boxes");
  });
  const Preprocessing& steps = info.preprocessing;
  const Shape& picture = harness.space.shape;
  const auto place = [&](float& corner, size_t axis) {
    if (in_pixels) corner /= axis == 0 ? port->height : port->width;
    if (steps.crop.empty() || harness.space.kind != InputKind::kImage) return;
    const int64_t length = steps.Resized(picture[0], picture[1])[axis];
    corner = (steps.CropStart(axis, length) + (corner * steps.crop[axis])) / length;
  };
  for (Detection& box : boxes) {
    if (rows_first) box = {box.top, box.left, box.bottom, box.right, box.score, box.label};
    for (float* corner : {&box.top, &box.bottom}) place(*corner, 0);
    for (float* corner : {&box.left, &box.right}) place(*corner, 1);
  }
  return boxes;
}

void AddMask(std::span<const float> scores, const OracleSpec& spec, Reply& reply) {
  constexpr int64_t kLongestSide = 160;
  const std::vector<int> classes = PixelClasses(scores, spec);
  const int64_t columns = spec.positions.columns;
  const int64_t rows = std::ssize(classes) / columns;
  const int64_t step = 1 + ((std::max(rows, columns) - 1) / kLongestSide);
  reply.mask_shape = {(rows + step - 1) / step, (columns + step - 1) / step};
  for (int64_t row = 0; row < rows; row += step) {
    for (int64_t column = 0; column < columns; column += step)
      reply.mask.push_back(static_cast<uint8_t>(classes[(row * columns) + column]));
  }
}

}  // namespace

std::vector<Reply> Replies(const Harness& harness, const Confirmed& confirmed) {
  using Kind = Positions::Kind;
  const Kind kind = harness.oracle_spec.positions.kind;
  const std::vector<std::string> words =
      kind != Kind::kNone ? harness.Answers(confirmed) : std::vector<std::string>();
  std::vector<Reply> replies;
  for (size_t model = 0; model < harness.models.size(); ++model) {
    const std::span<const float> scores = confirmed.scores[model];
    Reply& reply = replies.emplace_back(Reply{confirmed.verdict.labels[model]});
    if (kind != Kind::kNone) {
      reply.words = words[model];
      if (LabelOf(scores) == kNoLabel) continue;
      if (kind == Kind::kBoxes)
        reply.boxes = BoxesInPicture(scores, harness.models[model]->info(), harness);
      if (kind == Kind::kMask) AddMask(scores, harness.oracle_spec, reply);
    } else if (!harness.has_classes()) {
      reply.outputs.assign(scores.begin(), scores.end());
    } else if (reply.label != kNoLabel) {
      double sum = 0;
      for (const float score : scores) sum += std::exp(score - scores[reply.label]);
      reply.confidence = 1 / sum;
    }
  }
  return replies;
}

}  // namespace dxp::analysis
