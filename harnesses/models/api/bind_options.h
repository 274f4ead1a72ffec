// How a model is prepared for the inputs of a campaign.
#pragma once

#include <functional>
#include <optional>

#include "corpus/base/error.h"
#include "corpus/base/space.h"
#include "harnesses/models/api/model.h"

namespace dxp::inline model_api {

// Makes one call into a runtime.
using ProbeRunner = std::function<void(const std::function<void()>&)>;

inline void RunPlainly(const std::function<void()>& call) { call(); }

struct BindOptions {
  Space space;
  std::vector<Values> probes;     // A few real inputs to try the model on; at least one.
  std::string device = "cpu";     // As ResolveDevice returns it.
  bool score_by_runtime = false;  // Even where our graph agrees with the runtime on the probes.
  Messages messages;
  bool lane_kernels = true;  // Whether a network that suits them (chain/chain.h) may use them.
  ProbeRunner run = RunPlainly;
  // Whether the main output is read as class scores. If unset, the file tells.
  std::optional<bool> class_scores;
  bool has_class_names = false;  // The user's. They make a plain output one of class scores.
  // Whether the port's scale and zero point apply (quantized_input.h).
  bool quantize_input = false;
  // The oracle that the user names, if any. It says how to read an output that leaves doubt.
  std::string oracle;
  const ModelInfo* reference = nullptr;  // For a twin, whose outputs are read as this model's are.
};

}  // namespace dxp::inline model_api
