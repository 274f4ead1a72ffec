// Fuzzes a device's C++ pre-processing together with the models. The first model sees the image as
// it is, and the second sees it after Despeckle. libFuzzer follows both the neurons and the
// branches below, and AddressSanitizer watches the memory.

#include <dxp_libfuzzer.h>

namespace {

// Clears every pixel that has no ink within one step. It has a fault on purpose: it trusts the
// scanner to leave the top row blank.
void Despeckle(std::span<float> pixels, int64_t height, int64_t width) {
  constexpr float kInk = 128;
  std::vector<char> near_ink(pixels.size());
  for (int64_t y = 0; y < height; ++y) {
    for (int64_t x = 0; x < width; ++x) {
      if (pixels[(y * width) + x] < kInk) continue;
      for (int64_t row = y - 1; row <= y + 1 && row < height; ++row) {
        for (int64_t column = x > 0 ? x - 1 : 0; column <= x + 1 && column < width; ++column)
          near_ink.data()[(row * width) + column] = 1;
      }
    }
  }
  for (size_t i = 0; i < pixels.size(); ++i) {
    if (near_ink[i] == 0) pixels[i] = 0;
  }
}

void BeforeModel(size_t model, const dxp::Space& space, std::span<float> values) {
  const bool grey = space.kind == dxp::InputKind::kImage && space.shape[2] == 1;
  if (model == 1 && grey) Despeckle(values, space.shape[0], space.shape[1]);
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  return dxp::InitializeLibFuzzer(argc, argv, BeforeModel);
}
