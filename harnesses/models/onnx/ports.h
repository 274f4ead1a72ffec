// Which input of a file is fuzzed, what the others hold, and which output is judged.
#pragma once

#include "harnesses/models/onnx/file/onnx_file.h"

namespace dxp::onnx {

struct Ports {
  Declaration input;
  std::map<std::string, Literal> fixed;
  Declaration output;
  // Set if the output is quantised: it then stands for (output - zero_point) * scale.
  std::optional<double> scale;
  double zero_point = 0;
  // The batch size, if the file fixes it above 1. `input` then declares one row, which is repeated.
  int64_t copies = 1;
};

// Throws an InputError that lists the choices where the file and `spec` leave one open.
Ports ChoosePorts(const ModelSpec& spec, const Body& body);

}  // namespace dxp::onnx
