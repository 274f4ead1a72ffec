#pragma once

// Edits an ONNX twin, in a Python process. python/dxp_fuzz/mending/host.py is its other end, and
// lists the requests.

#include "corpus/base/json.h"
#include "harnesses/models/api/model.h"

namespace dxp::inline load {

// Its methods throw an InputError.
class Mender {
 public:
  // The twin must outlive it.
  Mender(const ModelSpec& reference, const ModelSpec& spec, const Model& twin);
  ~Mender();

  // Whether the reference is an ONNX file, from which weights and nodes can be taken.
  bool has_reference() const;
  // `answer` is the reference's class scores, or empty.
  void AddInput(std::span<const float> input, std::span<const float> answer);
  Json Ask(const Json& request);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace dxp::inline load
