// Takes the place of onnx_runtime.cc. ONNX Runtime has fuzzers of its own, and opening a session
// would take most of the time.

#include "harnesses/models/runtimes/onnx_runtime.h"

namespace dxp::inline runtimes {

std::unique_ptr<Runtime> OpenRuntime(const ModelSpec& /*spec*/, const onnx::Ports& /*ports*/,
                                     bool /*loops*/) {
  return nullptr;
}

}  // namespace dxp::inline runtimes
