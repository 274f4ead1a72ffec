#pragma once

// An image or tensor as the page draws it: the seed, and the change that a finding makes to it.
// The page adds the two, so findings of one seed share its bytes. page/planes.js reads them.
//
// A plane is {width, height, channels, step, low, unit, bytes}. A value is low + unit × byte, and
// stands for a block of step × step places. `bytes` is Base64 of gzip. With `running`, each byte is
// stored as its difference from the one a place before, which packs a photo better.

#include "corpus/base/input.h"
#include "corpus/base/json.h"

namespace dxp::output {

// The least step at which a picture has no more than about side × side places.
int64_t StepFor(const Space& space, int64_t side);

// Each block's mean.
Json SeedPlane(const Values& seed, const Space& space, int64_t step);

// Each pixel's class.
Json MaskPlane(const std::vector<uint8_t>& classes, const Shape& shape);

// Base64 of 16-bit samples with the low byte first. page/sounds.js reads it.
std::string SoundBytes(const Values& samples);

// Each block's largest change, so that a single changed pixel stays in sight.
Json ChangePlane(const Input& input, const Space& space, int64_t step);

}  // namespace dxp::output
