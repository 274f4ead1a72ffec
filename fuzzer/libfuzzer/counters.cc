#include "fuzzer/libfuzzer/counters.h"

#include <array>

namespace dxp::libfuzzer {
namespace {

// libFuzzer tells 2^21 features apart, eight for each counter. A quarter of them is left to
// instrumented code.
constexpr size_t kCounters = 3 << 16;

// A count from each of the ranges that libFuzzer takes for a feature of its own.
constexpr std::array<uint8_t, 8> kCounts = {1, 2, 3, 4, 8, 16, 32, 128};

// libFuzzer finds them by the section's name, and clears them before each input.
[[gnu::used, gnu::retain,
  gnu::section("__libfuzzer_extra_counters")]] alignas(64) std::array<uint8_t, kCounters> counters;

}  // namespace

void ShowFeatures(std::span<const Feature> features) {
  counters[0] = 1;
  for (const Feature feature : features) {
    const size_t place = size_t{feature} + 1;
    counters[place % kCounters] = kCounts[(place / kCounters) % kCounts.size()];
  }
}

}  // namespace dxp::libfuzzer
