#pragma once

// Models are tried on a few inputs while they load. Any input may crash or hang a runtime, so the
// caller gets to choose those inputs and to watch the calls.

#include <functional>
#include <vector>

#include "corpus/space.h"

namespace dxp {

struct Sample;

// Makes one call into a runtime.
using ProbeRunner = std::function<void(const std::function<void()>&)>;

inline void RunPlainly(const std::function<void()>& call) { call(); }

struct Probes {
  std::vector<Values> seeds;  // At least one.
  bool noise = true;          // Whether the checks may add an input that is far from any seed.
  bool checks = true;         // Whether checks.h applies at all.
};

struct Probing {
  // Optional. `models` is a hash of all the models' files.
  std::function<Probes(const std::vector<Sample>& samples, uint64_t models)> choose;
  ProbeRunner run = RunPlainly;
};

}  // namespace dxp
