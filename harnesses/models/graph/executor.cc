#include "harnesses/models/graph/executor.h"

#include <ATen/ATen.h>

#include <numeric>
#include <ranges>

#include "corpus/base/error.h"

namespace dxp::inline graph {
namespace {

bool IsNonFinite(const c10::IValue& value) {
  if (!value.isTensor() || !value.toTensor().defined()) return false;
  return value.toTensor().is_floating_point() && !value.toTensor().isfinite().all().item<bool>();
}

}  // namespace

std::vector<c10::IValue> RunNode(const Node& node, const Call& call) {
  try {
    std::vector<c10::IValue> results = node.kernel(call);
    for (size_t i = results.size(); i < node.outputs.size(); ++i) {
      if (node.outputs[i] != kNoValue) throw Unsupported(fmt::format("we lack its output {}", i));
    }
    return results;
  } catch (const c10::OutOfMemoryError&) {
    throw;
  } catch (const std::exception& error) {
    std::throw_with_nested(Unsupported(
        fmt::format("node {} ({}) failed: {}", node.name, node.op, FirstLine(error.what()))));
  }
}

Trace RunAll(const Graph& graph, const at::Tensor& input, int64_t widen) {
  std::vector<ValueId> all(graph.constants.size());
  std::iota(all.begin(), all.end(), 0);
  return RunFor(graph, all, input, widen);
}

Trace RunFor(const Graph& graph, const std::vector<ValueId>& wanted, const at::Tensor& input,
             int64_t widen) {
  Trace trace(graph.constants.size());
  std::vector<int> uses(trace.size());
  for (const Node& node : graph.nodes) {
    for (const ValueId id : node.inputs) {
      if (id != kNoValue) ++uses[id];
    }
  }
  for (const ValueId id : wanted) {
    ++uses[id];
    if (graph.constants[id]) trace[id] = *graph.constants[id];
  }
  trace[graph.input] = input;

  Call call{.widen = widen, .device = input.device()};
  for (const Node& node : graph.nodes) {
    call.inputs.clear();
    for (const ValueId id : node.inputs) {
      if (id == kNoValue) {
        call.inputs.emplace_back();
      } else if (graph.constants[id]) {
        call.inputs.push_back(*graph.constants[id]);
      } else {
        call.inputs.push_back(--uses[id] == 0 ? std::move(trace[id]) : trace[id]);
      }
    }
    std::vector<c10::IValue> results = RunNode(node, call);
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      if (node.outputs[i] != kNoValue) trace[node.outputs[i]] = std::move(results[i]);
    }
  }
  return trace;
}

c10::IValue OnlyShape(const c10::IValue& value) {
  constexpr int64_t kFew = 1024;
  const at::Tensor tensor = value.isTensor() ? value.toTensor() : at::Tensor();
  if (!tensor.defined() || !tensor.is_floating_point() || tensor.numel() <= kFew) return value;
  return at::zeros({}, tensor.options()).expand(tensor.sizes());
}

Trace RunForShapes(Graph graph, const std::vector<ValueId>& wanted, const at::Tensor& input) {
  Trace trace;
  for (const std::optional<c10::IValue>& constant : graph.constants)
    trace.push_back(constant.value_or(c10::IValue()));
  trace[graph.input] = input;
  for (Node& node : graph.nodes) {
    node.kernel = [&, &outputs = node.outputs, kernel = node.kernel](const Call& call) {
      std::vector<c10::IValue> results = kernel(call);
      for (size_t i = 0; i < std::min(results.size(), outputs.size()); ++i) {
        if (outputs[i] == kNoValue) continue;
        trace[outputs[i]] =
            std::ranges::count(wanted, outputs[i]) > 0 ? results[i] : OnlyShape(results[i]);
      }
      return results;
    };
  }
  RunFor(graph, {}, input, 1);
  return trace;
}

// Walks back from the value. The first bad node in running order would often be innocent: an
// attention mask of -Inf, or a NaN in a branch that a Where discards.
const Node* TraceNonFinite(const Graph& graph, const Trace& trace, ValueId value) {
  if (!IsNonFinite(trace[value])) return nullptr;
  const Node* origin = nullptr;
  const Node* first_nan = nullptr;
  for (const Node& node : std::views::reverse(graph.nodes)) {
    if (std::ranges::find(node.outputs, value) == node.outputs.end()) continue;
    origin = &node;
    if (trace[value].toTensor().isnan().any().item<bool>()) first_nan = &node;
    const auto source = std::ranges::find_if(
        node.inputs, [&](ValueId id) { return !graph.IsConstant(id) && IsNonFinite(trace[id]); });
    if (source == node.inputs.end()) break;
    value = *source;
  }
  if (origin == nullptr || first_nan == nullptr || origin->role != Role::kArithmetic) return origin;
  // An Inf that the file spells out, as a mask does, is meant. The fault is what makes NaN of it.
  const auto is_written = [&](ValueId id) {
    return id != kNoValue && graph.constants[id] && IsNonFinite(*graph.constants[id]);
  };
  return std::ranges::any_of(origin->inputs, is_written) ? first_nan : origin;
}

}  // namespace dxp::inline graph
