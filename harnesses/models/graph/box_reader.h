// Reads a detector's outputs as rows of Detection, whichever family it comes from.

#pragma once

#include <optional>

#include "harnesses/models/api/model.h"
#include "harnesses/models/graph/runtime.h"

namespace dxp::inline graph {

class BoxReader {
 public:
  // Nothing if the outputs are no detector's. `answer` is to an input that is the same in every
  // campaign. With `like`, boxes and classes mean what they do in that model, whatever the values
  // suggest, since a twin's may be wrong.
  static std::optional<BoxReader> For(const std::vector<OutputInfo>& outputs,
                                      const Returned& answer, const Positions* like);

  // The outputs that it reads. The first has the scores.
  const std::vector<size_t>& places() const { return places_; }
  const Positions& positions() const { return positions_; }

  // From the outputs at those places to inputs x values, differentiably. A model that lists its
  // boxes is given one input at a time, and an empty list becomes one box with a score of 0.
  at::Tensor operator()(const std::vector<at::Tensor>& outputs) const;

 private:
  // Where a part of each box's row lies: in which of `places_`, and in which columns.
  struct Columns {
    size_t output = 0;
    int64_t first = 0;
    int64_t count = 0;
  };

  BoxReader() = default;

  bool FindList(const std::vector<OutputInfo>& outputs, const Returned& answer);
  bool FindCandidates(const std::vector<OutputInfo>& outputs);
  bool ReadCoding(const Returned& answer, const Positions* like);
  size_t Add(size_t place, int64_t width, bool transposed = false);
  at::Tensor Take(const std::vector<at::Tensor>& outputs, const Columns& columns) const;

  std::vector<size_t> places_;
  std::vector<int64_t> widths_;   // For each place, the values of one box.
  std::vector<bool> transposed_;  // Whether the boxes run along the last axis.
  Columns boxes_;
  Columns scores_;
  Columns labels_;  // Only in a list.
  Positions positions_{.kind = Positions::Kind::kBoxes, .width = kDetectionValues};
};

}  // namespace dxp::inline graph
