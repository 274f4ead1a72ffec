// Runs a PyTorch model on one example, operator by operator, and writes down a graph without side
// effects. Branches and loops on shapes are settled by the example. An in-place operator becomes a
// new value, which is carried to every tensor that shares the memory.
#pragma once

#include <map>

#include "harnesses/models/graph/runtime.h"
#include "harnesses/models/import/pytorch/operator.h"
#include "harnesses/models/import/pytorch/symbol.h"

namespace dxp::pytorch {

// Arguments and results are symbolic: see symbol.h.
class Recorder {
 public:
  // The fuzzed input. The graph takes float32, and converts it to `type`.
  c10::IValue Input(const at::Tensor& example, at::ScalarType type);

  // Makes a symbol of each tensor in a weight or another constant.
  c10::IValue Constant(const c10::IValue& value);

  // `module` is the path of the module that makes the call. A module without children gives its
  // name to the node; in others the operator's name is added.
  Stack Apply(const Operator& op, const Stack& arguments, const std::string& module, bool leaf);

  Graph Finish(const Stack& outputs, size_t main);

 private:
  SymbolPtr AddSymbol(const c10::IValue& value, bool constant, bool from_values);
  // Adds the node, or only its results if they are constant.
  std::vector<SymbolPtr> Add(Node node, const std::vector<SymbolPtr>& inputs, const Stack& results);
  std::vector<SymbolPtr> RunAndAdd(const Node& node, const std::vector<SymbolPtr>& inputs);
  // Derives a view again if what it views has been written to.
  void Refresh(Symbol& symbol);
  void Write(Symbol& target, const Symbol& source);

  Graph graph_;
  std::map<const void*, std::pair<at::Tensor, SymbolPtr>> constants_;
};

}  // namespace dxp::pytorch
