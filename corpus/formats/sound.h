// WAV and FLAC files of one channel, as 16-bit samples.

#pragma once

#include <string>
#include <string_view>

#include "corpus/base/space.h"

namespace dxp::inline formats {

inline constexpr float kFullScale = 32768;
inline constexpr int kLongestSound = 60;  // In seconds.

struct Sound {
  Values samples;  // Whole numbers.
  int rate = 0;
  std::string origin;  // As EncodeOrigin gives it, or empty.
};

// The first twelve bytes are enough.
bool IsSound(std::string_view bytes);

// Throws an InputError that starts with `name`.
Sound DecodeSound(std::string_view bytes, const std::string& name);

Values Resample(const Sound& sound, int rate);

std::string EncodeWav(const Sound& sound);

}  // namespace dxp::inline formats
