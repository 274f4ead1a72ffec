#include "harnesses/models/import/onnx/categories.h"

#include <ATen/ATen.h>

#include <ranges>
#include <set>

#include "harnesses/models/import/onnx/file/structure.h"
#include "harnesses/models/import/onnx/operators/operator.h"

namespace dxp::onnx {
namespace {

Names Spelt(const Shape& numbers) {
  Names names;
  for (const int64_t number : numbers) names.push_back(std::to_string(number));
  return names;
}

// An attribute comes as strings or as whole numbers, under two names.
Names Listed(const FileNode& node, const std::string& strings, const std::string& numbers) {
  return node.attributes.Has(strings) ? node.attributes.Get<Names>(strings)
                                      : Spelt(node.attributes.Ints(numbers));
}

Shape IndicesOf(const Body& body, const std::string& name) {
  const auto stored = body.initializers.find(name);
  if (stored == body.initializers.end() || !stored->second.tensor.defined()) return {};
  return ToInts(stored->second.tensor);
}

// Follows the columns through the nodes that join, pick and fill them.
class ColumnTracker {
 public:
  explicit ColumnTracker(const Body& body) : body_(body) {
    for (const Declaration& input : body.inputs) columns_[input.name] = {input.name};
  }

  const Names& ColumnsOf(const std::string& value) { return columns_[value]; }

  void Pass(const FileNode& node) {
    static const std::set<std::string> kKeep = {"Identity", "Reshape",   "Flatten",
                                                "Squeeze",  "Unsqueeze", "Cast"};
    if (node.inputs.empty() || node.outputs.empty()) return;
    const Names& first = ColumnsOf(node.inputs[0]);
    Names result;
    if (kKeep.contains(node.op)) {
      result = first;
    } else if (node.op == "Where" && node.inputs.size() == 3) {
      result = ColumnsOf(node.inputs[2]);
    } else if (node.op == "Concat") {
      for (const std::string& input : node.inputs) {
        if (ColumnsOf(input).empty()) return;
        std::ranges::copy(ColumnsOf(input), std::back_inserter(result));
      }
    } else if ((node.op == "Gather" || node.op == "ai.onnx.ml.ArrayFeatureExtractor") &&
               node.inputs.size() == 2) {
      for (const int64_t index : IndicesOf(body_, node.inputs[1])) {
        if (index >= 0 && index < std::ssize(first)) result.push_back(first[index]);
      }
    }
    columns_[node.outputs[0]] = std::move(result);
  }

 private:
  const Body& body_;
  std::map<std::string, Names> columns_;  // By value: the input behind each of its columns.
};

}  // namespace

Categories FindCategories(const Body& body) {
  Categories categories;
  ColumnTracker tracker(body);
  for (const FileNode& node : body.nodes) {
    tracker.Pass(node);
    const Names known =
        node.op == "ai.onnx.ml.OneHotEncoder"  ? Listed(node, "cats_strings", "cats_int64s")
        : node.op == "ai.onnx.ml.LabelEncoder" ? Listed(node, "keys_strings", "keys_int64s")
                                               : Names();
    if (known.empty() || node.inputs.empty()) continue;
    for (const std::string& column : tracker.ColumnsOf(node.inputs[0])) {
      Names& all = categories[column];
      const std::set<std::string> listed(all.begin(), all.end());
      // An imputer looks for the empty string, which is a missing cell.
      std::ranges::copy_if(known, std::back_inserter(all), [&](const std::string& one) {
        return !one.empty() && !listed.contains(one);
      });
    }
  }
  return categories;
}

Names FindClassNames(const Body& body) {
  Names names;
  for (const FileNode& node : body.nodes) {
    const bool zips = node.op == "ai.onnx.ml.ZipMap";
    if (node.op == "ai.onnx.ml.ArrayFeatureExtractor" && names.empty() && !node.inputs.empty()) {
      // skl2onnx picks the label of a network from a list of this name.
      const auto stored = body.initializers.find(node.inputs[0]);
      if (stored != body.initializers.end() && stored->first.ends_with("classes"))
        names = stored->second.strings.empty() ? Spelt(IndicesOf(body, stored->first))
                                               : stored->second.strings;
    }
    if (!zips && !(node.op.starts_with("ai.onnx.ml.") && node.op.ends_with("Classifier"))) continue;
    names = node.attributes.Get<Names>("classlabels_strings");
    Shape numbers = node.attributes.Ints(
        node.attributes.Has("classlabels_ints") ? "classlabels_ints" : "classlabels_int64s");
    if (zips) {
      std::ranges::sort(names);
      std::ranges::sort(numbers);
    }
    if (names.empty()) names = Spelt(numbers);
  }
  Shape counted(names.size());
  std::iota(counted.begin(), counted.end(), 0);
  return names == Spelt(counted) ? Names() : names;
}

}  // namespace dxp::onnx
