#include "harnesses/models/runtimes/onnx_calls.h"

#include <ATen/ATen.h>

#include <ranges>

#include "corpus/base/files.h"
#include "harnesses/models/graph/fields.h"
#include "harnesses/models/graph/ignored_leaks.h"

namespace dxp::inline runtimes {
namespace {

onnx::Literal Spell(const Field& field, const at::Tensor& one_hot) {
  const auto [most, place] = one_hot.max(-1);
  onnx::Literal literal{place, onnx::Type::kString};
  const at::Tensor chosen = at::where(most > 0, place, -1).contiguous();
  // A control character stands for a category that this model does not know.
  for (const int64_t index : std::span(chosen.data_ptr<int64_t>(), chosen.numel()))
    literal.strings.push_back(index < 0 ? "\x01" : field.categories[index]);
  return literal;
}

// Integers saturate.
onnx::Literal Store(at::Tensor values, onnx::Type type) {
  const onnx::TypeInfo& info = onnx::Info(type);
  if (info.whole() && values.is_floating_point()) {
    values = values.to(at::kDouble).round().clamp(info.low, info.high);
  }
  return {values.to(info.stored, false, false, at::MemoryFormat::Contiguous).contiguous(), type};
}

}  // namespace

Feed FeedOf(const onnx::Ports& ports, const at::Tensor& input) {
  Feed feed;
  if (ports.fields.empty()) {
    const at::Tensor batch = ports.copies == 1 ? input : input.repeat_interleave(ports.copies, 0);
    feed.emplace_back(ports.input.name, Store(batch, ports.input.type));
  } else {
    for (const at::Tensor& array : Unpack(ports.fields, input)) {
      const Field& field = ports.fields[feed.size()];
      const at::Tensor batch = AsBatch(field, array);
      feed.emplace_back(field.name, field.is_string() ? Spell(field, batch)
                                                      : Store(batch, ports.types[feed.size()]));
    }
  }
  for (const auto& [name, fixed] : ports.fixed)
    feed.emplace_back(name, Store(fixed.tensor, fixed.type));
  return feed;
}

Returned ReturnedOf(const onnx::Ports& ports, std::vector<at::Tensor> outputs) {
  if (outputs.size() != ports.outputs.size())
    throw std::runtime_error("its runtime gives another number of outputs than its file");
  Returned returned{.main = ports.main};
  for (size_t i = 0; i < outputs.size(); ++i) {
    const onnx::OutputPort& port = ports.outputs[i];
    at::Tensor& values = outputs[i];
    if (port.scale) values = (values - port.zero_point) * *port.scale;
    if (ports.copies > 1 && values.defined() && values.dim() > 0 && values.size(0) == ports.copies)
      values = values.narrow(0, 0, 1);
    returned.outputs.push_back({port.name, values, port.labels});
  }
  return returned;
}

// Asking a runtime for an inner value stops the fusions across it. So the model is cut short
// instead, and bisection finds the shortest part on which the two differ.
std::string FirstNodeApart(const std::string& path, const onnx::Ports& ports,
                           const PrefixRunner& wrong, const PrefixRunner& right) try {
  const IgnoredLeaks ignored;
  const std::string model = ReadFile(path, SIZE_MAX);
  const double tolerance = ports.output().ending.quantised ? 0.02 : 1e-3;
  const auto is_near = [&](const at::Tensor& actual, const at::Tensor& expected) {
    if (!actual.defined() || !expected.defined()) return true;
    const at::Tensor gap = (actual - expected).nan_to_num(0).norm();
    return gap.le(tolerance * (expected - expected.mean()).norm() + 1e-6).item<bool>();
  };
  const auto agree = [&](size_t nodes) {
    const onnx::Prefix prefix = onnx::TakePrefix(model, nodes);
    return prefix.outputs.empty() || std::ranges::equal(wrong(prefix), right(prefix), is_near);
  };
  const auto counts = std::views::iota(size_t{1}, onnx::CountNodes(model) + 1);
  const auto first = std::ranges::partition_point(counts, agree);
  return first == counts.end() ? "" : onnx::TakePrefix(model, *first).last_node;
} catch (const std::exception&) {
  return "";  // Not every part of a model is a model that a runtime takes.
}

}  // namespace dxp::inline runtimes
