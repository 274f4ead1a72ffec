#pragma once

// Highway compiles a file of kernels once for each instruction set. Tiles are arrays of vectors,
// which scalable vectors cannot be, and the other sets left out add nothing to float arithmetic.
#define HWY_DISABLED_TARGETS                                                                   \
  (HWY_ALL_SVE | HWY_RVV | HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | \
   HWY_AVX10_2)
