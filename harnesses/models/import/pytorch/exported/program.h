// The graph of a torch.export archive, with PyTorch's own meaning: operators may work in place.
#pragma once

#include <string>
#include <vector>

#include "harnesses/models/import/pytorch/operator.h"
#include "harnesses/models/import/pytorch/recorder.h"

namespace dxp::pytorch {

// A value of the program, a literal, or a list of operands.
struct Operand {
  int value = -1;
  c10::IValue literal;  // For a list: an empty one of the right type.
  std::vector<Operand> items;
};

struct Step {
  Operator op;
  std::vector<Operand> arguments;
  std::vector<Operand> results;
  std::string module;
  bool leaf = false;  // Whether the module has no children.
};

struct Program {
  int values = 0;
  std::vector<int> inputs;  // The weights are among them.
  std::vector<Step> steps;
  std::vector<Operand> outputs;

  // For each input, whether a step may write to its memory.
  std::vector<bool> WrittenInputs() const;

  // For a program with one output whose batch is fixed at `rows`: lets an input hold one row, which
  // is repeated, and keeps the output's first.
  void TakeOneRow(size_t input, int64_t rows);

  Stack Run(Stack arguments) const;
  Stack Record(Recorder& recorder, Stack arguments) const;
};

}  // namespace dxp::pytorch
