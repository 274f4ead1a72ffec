#include "harnesses/models/graph/box_reader.h"

#include <ATen/ATen.h>

#include "corpus/base/text.h"

namespace dxp::inline graph {
namespace {

using at::Tensor;
using Holds = OutputInfo::Holds;

constexpr int64_t kCorners = 4;
constexpr int64_t kFewestCandidates = 8;

// Without the leading axes of size 1, as long as `least` axes remain.
Shape Trimmed(Shape shape, size_t least) {
  while (shape.size() > least && shape[0] == 1) shape.erase(shape.begin());
  return shape;
}

double ShareOf(const Tensor& flags) { return flags.to(at::kDouble).mean().item<double>(); }

bool WithinUnit(const Tensor& values) { return ShareOf(values.ge(0) * values.le(1.01)) == 1; }

bool AreWhole(const Tensor& values) { return values.equal(values.round()); }

}  // namespace

size_t BoxReader::Add(size_t place, int64_t width, bool transposed) {
  places_.push_back(place);
  widths_.push_back(width);
  transposed_.push_back(transposed);
  return places_.size() - 1;
}

// Boxes, scores and labels as outputs of their own, or one row of five to seven numbers for each.
bool BoxReader::FindList(const std::vector<OutputInfo>& outputs, const Returned& answer) {
  std::optional<size_t> boxes;
  for (size_t i = 0; i < outputs.size() && !boxes; ++i) {
    const Shape shape = Trimmed(outputs[i].shape, 2);
    if (shape.size() == 2 && shape[1] == kCorners) boxes = i;
  }
  std::optional<size_t> scores;
  std::optional<size_t> labels;
  for (size_t i = 0; boxes && i < outputs.size(); ++i) {
    const OutputInfo& one = outputs[i];
    const bool varies = one.holds == Holds::kVarying;
    if (i == boxes || one.holds == Holds::kUnreadable || NameSays(one.name, {"num", "count"}) ||
        Volume(one.shape) * kCorners != Volume(outputs[*boxes].shape) ||
        varies != (outputs[*boxes].holds == Holds::kVarying) ||
        (!varies && Volume(one.shape) < kFewestCandidates))
      continue;
    const Returned::Output& given = answer.outputs[i];
    const bool is_label = given.labels || NameSays(one.name, {"label"}) ||
                          (!NameSays(one.name, {"score", "conf", "prob"}) &&
                           (NameSays(one.name, {"class"}) || (!varies && AreWhole(given.values))));
    if (std::optional<size_t>& place = is_label ? labels : scores; !place) place = i;
  }
  if (scores && (labels || outputs[*boxes].holds == Holds::kVarying)) {
    scores_ = {Add(*scores, 1), 0, 1};
    boxes_ = {Add(*boxes, kCorners), 0, kCorners};
    if (labels) labels_ = {Add(*labels, 1), 0, 1};
    return true;
  }

  for (size_t i = 0; i < outputs.size(); ++i) {
    const Shape shape = Trimmed(outputs[i].shape, 2);
    if (shape.size() != 2 || shape[1] < 5 || shape[1] > 7) continue;
    // OpenCV's and OpenVINO's rows are image, label, score, box. YOLOv7's are image, box, label,
    // score.
    const bool label_first = shape[1] == 7 && outputs[i].shape.size() == 4;
    const int64_t label = shape[1] == 5 ? 0 : label_first ? 1 : 5;
    if (outputs[i].holds != Holds::kVarying &&
        (label == 0 || shape[0] < kFewestCandidates ||
         !AreWhole(answer.outputs[i].values.select(-1, label))))
      continue;
    const size_t output = Add(i, shape[1]);
    boxes_ = {output, label_first ? 3 : shape[1] == 7 ? 1 : 0, kCorners};
    scores_ = {output, label_first ? 2 : shape[1] == 7 ? 6 : 4, 1};
    labels_ = {output, label, label > 0 ? 1 : 0};
    return true;
  }
  return false;
}

// SSD and DETR give boxes and class scores apart. YOLO gives them side by side.
bool BoxReader::FindCandidates(const std::vector<OutputInfo>& outputs) {
  const auto table_of = [&](size_t i) {
    const Shape shape = Trimmed(outputs[i].shape, 2);
    const bool fits = shape.size() == 2 && outputs[i].shape.size() <= 3 &&
                      outputs[i].positions.kind != Positions::Kind::kMask &&
                      outputs[i].holds != Holds::kVarying && outputs[i].holds != Holds::kLabels;
    return fits ? shape : Shape{0, 0};
  };
  const auto says_scores = [&](size_t i) {
    return NameSays(outputs[i].name, {"score", "conf", "logit", "prob", "class", "cls", "label"});
  };
  for (const bool named : {true, false}) {
    for (size_t boxes = 0; boxes < outputs.size(); ++boxes) {
      const Shape shape = table_of(boxes);
      const bool turned = shape[0] == kCorners;
      const int64_t count = shape[turned ? 1 : 0];
      if (shape[turned ? 0 : 1] != kCorners || count < kFewestCandidates || says_scores(boxes))
        continue;
      for (size_t scores = 0; scores < outputs.size(); ++scores) {
        const Shape other = table_of(scores);
        if (scores == boxes || (named && !says_scores(scores)) ||
            std::ranges::count(other, count) == 0)
          continue;
        const int64_t classes = Volume(other) / count;
        scores_ = {Add(scores, classes, other[0] == other[1] ? turned : other[1] == count), 0,
                   classes};
        boxes_ = {Add(boxes, kCorners, turned), 0, kCorners};
        return true;
      }
    }
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Shape shape = table_of(i);
    const auto [width, count] = std::ranges::minmax(shape);
    // A last sigmoid or softmax over all columns makes scores of them all.
    if (width <= kCorners || count < 2 * kFewestCandidates || count == width ||
        outputs[i].probabilities)
      continue;
    const size_t output = Add(i, width, shape[0] < shape[1]);
    boxes_ = {output, 0, kCorners};
    scores_ = {output, kCorners, width - kCorners};
    return true;
  }
  return false;
}

// Returns whether the values are those of a detector.
bool BoxReader::ReadCoding(const Returned& answer, const Positions* like) {
  std::vector<Tensor> outputs;
  outputs.reserve(places_.size());
  for (const size_t place : places_) outputs.push_back(answer.outputs[place].values.to(at::kFloat));
  const Tensor boxes = Take(outputs, boxes_)[0];
  const Tensor scores = Take(outputs, scores_)[0];
  const bool joined = places_.size() == 1;
  positions_.probabilities = WithinUnit(scores);
  if (like != nullptr && !like->listed) {
    positions_.centred = like->centred;
    positions_.objectness = like->objectness && scores_.count > 1;
    positions_.background = like->background < scores_.count ? like->background : -1;
    return true;
  }

  constexpr double kNearlyAll = 0.97;
  const Tensor far = boxes.narrow(1, 2, 2);
  positions_.centred = ShareOf(far.ge(boxes.narrow(1, 0, 2))) < kNearlyAll;
  // Offsets from anchors that the file lacks cannot be laid over each other.
  if (positions_.centred && ShareOf(far.ge(0)) < kNearlyAll) return false;
  if (joined) {
    if (!positions_.probabilities) return false;
    // Scores that all add up to 1 with the first four are classes at each position.
    if (ShareOf((boxes.sum(1) + scores.sum(1) - 1).abs().lt(0.02)) == 1) return false;
    // Beside an objectness, some class is likely even where there is no object.
    positions_.objectness =
        !transposed_[0] && scores_.count > 1 &&
        std::get<0>(scores.narrow(1, 1, scores_.count - 1).max(1)).median().item<double>() > 0.02;
    return true;
  }
  // Most candidates hold no object, so a class that nearly always wins is the background.
  const Tensor sums = scores.sum(1);
  const bool competing = !positions_.probabilities || ShareOf((sums - 1).abs().lt(0.05)) == 1;
  for (const int64_t end : {int64_t{0}, scores_.count - 1}) {
    if (scores_.count > 1 && competing && ShareOf(scores.argmax(1) == end) > 0.5 &&
        scores.select(1, end).median().item<double>() > 0)
      positions_.background = static_cast<int>(end);
  }
  if (scores_.count > 1 && positions_.probabilities && competing && positions_.background < 0)
    positions_.background = 0;
  return true;
}

std::optional<BoxReader> BoxReader::For(const std::vector<OutputInfo>& outputs,
                                        const Returned& answer, const Positions* like) {
  BoxReader reader;
  if (reader.FindList(outputs, answer)) {
    reader.positions_.listed = reader.positions_.probabilities = true;
    reader.positions_.least_score = outputs[reader.places_[0]].positions.least_score;
    return reader;
  }
  if (reader.FindCandidates(outputs) && reader.ReadCoding(answer, like)) return reader;
  return std::nullopt;
}

// As inputs x boxes x columns.
Tensor BoxReader::Take(const std::vector<Tensor>& outputs, const Columns& columns) const {
  const Tensor& values = outputs[columns.output];
  const int64_t width = widths_[columns.output];
  const Tensor rows = positions_.listed ? values.reshape({1, values.numel() / width, width})
                      : transposed_[columns.output]
                          ? values.reshape({-1, width, values.size(-1)}).mT()
                          : values.reshape({-1, values.size(-2), width});
  return rows.narrow(2, columns.first, columns.count).to(at::kFloat);
}

Tensor BoxReader::operator()(const std::vector<Tensor>& outputs) const {
  Tensor boxes = Take(outputs, boxes_);
  Tensor scores = Take(outputs, scores_);
  if (positions_.listed) {
    const Tensor none = at::zeros_like(scores);
    const Tensor labels = labels_.count > 0 ? Take(outputs, labels_) : none;
    const Tensor rows = at::cat({boxes, scores, labels, none, none}, 2).flatten(1);
    return at::constant_pad_nd(rows, {0, boxes.size(1) == 0 ? kDetectionValues : 0});
  }

  if (positions_.centred) {
    const Tensor half = boxes.narrow(2, 2, 2) / 2;
    boxes = at::cat({boxes.narrow(2, 0, 2) - half, boxes.narrow(2, 0, 2) + half}, 2);
  }
  if (!positions_.probabilities)
    scores = positions_.background >= 0 ? scores.softmax(2) : scores.sigmoid();
  if (positions_.objectness) scores = scores.narrow(2, 0, 1) * scores.slice(2, 1);
  if (positions_.background >= 0)
    scores = scores * (at::arange(scores.size(2), scores.options()) != positions_.background);
  const auto [best, places] = at::constant_pad_nd(scores, {0, 1}).topk(2, 2);
  // Among classes that have no chance, the last bit would decide which is named.
  constexpr double kNoChance = 0.02;
  const Tensor labels = places.to(at::kFloat) * best.gt(kNoChance);
  return at::cat({boxes, at::stack({best, labels}, 3).flatten(2)}, 2).flatten(1);
}

}  // namespace dxp::inline graph
