// Which inputs of a file come from the seeds, what the others hold, and what its outputs are.
#pragma once

#include "harnesses/models/graph/outline.h"
#include "harnesses/models/import/onnx/file/onnx_file.h"

namespace dxp::onnx {

struct OutputPort : Declaration {
  // Set if the output is quantised: it then stands for (output - zero_point) * scale.
  std::optional<double> scale;
  double zero_point = 0;
  bool labels = false;  // Strings, booleans or wide integers, where scores are real or quantised.
  Ending ending;
};

struct Ports {
  Declaration input;  // The one that holds the data, or the first of those.
  // Empty if that is the only one, and holds numbers. Else all inputs that are not fixed, which
  // come packed in one row.
  std::vector<Field> fields;
  std::vector<Type> types;  // One for each field.
  std::map<std::string, Literal> fixed;
  std::vector<OutputPort> outputs;
  size_t main = 0;  // The output that scores come from.
  // The batch size, if the file fixes it above 1. `input` then declares one row, which is repeated.
  int64_t copies = 1;
  Outline outline;
  std::vector<std::string>
      class_names;  // As a classifier of ai.onnx.ml has them, if they say more than numbers.

  const OutputPort& output() const { return outputs[main]; }
};

// Throws an InputError that lists the choices where the file and `spec` leave one open.
Ports ChoosePorts(const ModelSpec& spec, const File& file);

}  // namespace dxp::onnx
