// Takes the place of onnx_runtime.cc and python_runtime.cc. Those runtimes have fuzzers of their
// own, and opening one would take most of the time.

#include "harnesses/models/runtimes/onnx_runtime.h"
#include "harnesses/models/runtimes/python_runtime.h"

namespace dxp::inline runtimes {

std::unique_ptr<Runtime> OpenRuntime(const ModelSpec& /*spec*/, const onnx::Ports& /*ports*/,
                                     bool /*loops*/) {
  return nullptr;
}

bool RunsInPython(const ModelSpec& /*spec*/, std::string_view /*bytes*/) { return false; }

ImportedModel ImportInPython(const ModelSpec& /*spec*/, std::string&& /*bytes*/) { return {}; }

}  // namespace dxp::inline runtimes
