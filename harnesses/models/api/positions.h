// Outputs that hold an answer for each of many positions: boxes, pixels, tokens or frames of sound.

#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace dxp::inline model_api {

struct Positions {
  enum class Kind {
    kNone,
    kBoxes,       // Of a detector. Its scores are then rows of Detection.
    kMask,        // Class scores for each pixel.
    kTokens,      // Class scores for each token.
    kTranscript,  // Letter scores for each frame, with a blank between repeats (CTC).
    kEmbeddings,  // Features for each token or frame, which count by their mean.
  };

  Kind kind = Kind::kNone;
  int64_t width = 1;            // The values at each position.
  bool channels_first = false;  // Whether all positions of one class follow each other.
  bool probabilities = false;
  bool exclusive = true;    // Whether the classes of a position compete, as in a softmax.
  bool labels = false;      // Whether a position holds its class, and no scores.
  int blank = 0;            // Of a transcript.
  int64_t columns = 0;      // Of a mask: the pixels in a row.
  bool listed = false;      // Whether the model has chosen among its boxes, as with NMS.
  bool centred = false;     // Whether a box is its centre and size, and not two corners.
  bool objectness = false;  // Whether one score for any object multiplies those of the classes.
  int background = -1;      // The class that stands for no object, if any.
  double least_score = 0;   // What such a box needs, if the model says.

  // The oracle that judges it. Empty for kNone.
  std::string_view oracle() const {
    constexpr std::array kOracles = {"", "boxes", "mask", "tokens", "ctc", "cosine"};
    return kOracles.at(static_cast<size_t>(kind));
  }
};

// A box with its two best classes. Scores are probabilities, and corners are in the model's units.
struct Detection {
  float left = 0;
  float top = 0;
  float right = 0;
  float bottom = 0;
  float score = 0;
  float label = 0;
  float second_score = 0;
  float second_label = 0;
};

inline constexpr int64_t kDetectionValues = sizeof(Detection) / sizeof(float);

}  // namespace dxp::inline model_api
