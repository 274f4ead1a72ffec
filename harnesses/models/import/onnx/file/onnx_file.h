// An ONNX file as plain structures. Nothing outside this folder sees protobuf.
#pragma once

#include <ATen/core/Tensor.h>
#include <fmt/format.h>

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <variant>
#include <vector>

#include "corpus/base/hash.h"
#include "harnesses/models/api/spec.h"
#include "harnesses/models/import/onnx/file/element_type.h"

namespace dxp::onnx {

// What we refuse to load. docs/models.md states the same figures.

inline constexpr int64_t kMaxWeightBytes = int64_t{8} << 30;  // Of all external weights together.
inline constexpr int64_t kMaxValues = int64_t{1} << 28;       // In an input or a computed tensor.
inline constexpr int64_t kMaxNodes = 200'000;                 // With every function written out.
inline constexpr int64_t kMaxTurns = 100'000;  // Of a loop, with the loops inside it.
inline constexpr int kMaxDepth = 24;           // Of subgraphs and function calls.
inline constexpr int kMaxRank = 32;
inline constexpr size_t kMaxSequence = 10'000;  // Of tensors. Each insertion copies the list.

// A fault that no runtime should be asked to load. The message goes on from the file's name.
class BadFile : public std::runtime_error {
 public:
  template <typename... Args>
  explicit BadFile(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

// A product that cannot overflow. Sizes that are not fixed count as 1.
inline double CountValues(std::span<const int64_t> shape) {
  double count = 1;
  for (const int64_t size : shape) count *= size < 0 ? 1 : static_cast<double>(size);
  return count;
}

// For a tensor whose size the file chooses freely.
inline void CheckSize(double values) {
  if (values <= kMaxValues) return;
  throw BadFile("asks for a tensor of {:.3g} values; the limit is {}", values, kMaxValues);
}

struct Body;
using Names = std::vector<std::string>;

// A tensor from the file, as its type is carried. Undefined if we cannot compute with the type.
struct Literal {
  at::Tensor tensor;
  Type type = Type::kFloat;
  Names strings;  // If it holds those. `tensor` then has a number for each (StringNumber).
};

// Strings are only ever compared, so our graph carries a hash that a float holds exactly.
inline float StringNumber(std::string_view text) {
  return static_cast<float>(Hash(text) % (uint64_t{1} << 24));
}

// In a function: stands for this attribute of the caller.
struct Reference {
  std::string name;
};

using Attribute = std::variant<int64_t, float, std::string, Literal, Shape, std::vector<float>,
                               Names, std::shared_ptr<const Body>, Reference>;

struct Attributes {
  std::map<std::string, Attribute> values;

  bool Has(const std::string& name) const { return values.contains(name); }

  template <typename T>
  T Get(const std::string& name, T fallback = {}) const {
    const auto found = values.find(name);
    if (found == values.end()) return fallback;
    if (const T* value = std::get_if<T>(&found->second)) return *value;
    throw BadFile("has an attribute {} of the wrong type", name);
  }

  int64_t Int(const std::string& name, int64_t fallback) const { return Get(name, fallback); }
  bool Flag(const std::string& name, bool fallback = false) const {
    return Int(name, fallback ? 1 : 0) != 0;
  }
  double Float(const std::string& name, float fallback) const { return Get(name, fallback); }
  Shape Ints(const std::string& name) const { return Get<Shape>(name); }
  std::string String(const std::string& name, const char* fallback) const {
    return Get<std::string>(name, fallback);
  }
};

struct FileNode {
  std::string name;
  std::string op;  // With its domain, if it has one: "com.microsoft.QLinearAdd".
  int opset = 0;   // Of its domain.
  Names inputs;    // "" where an optional one is left out.
  Names outputs;
  Attributes attributes;
  std::string module;  // The PyTorch module that it came from, if the exporter says.
};

struct Declaration {
  std::string name;
  Type type = Type::kUndefined;  // Of a tensor's elements, or of the values in a list of maps.
  Shape shape;                   // -1 where not fixed; empty if the file does not say.
  bool maps = false;             // A list of maps from class to score, as ZipMap makes.
};

// A graph: the model's own, a branch, a loop's body or a function.
struct Body {
  std::vector<FileNode> nodes;  // Each comes after those that feed it.
  std::map<std::string, Literal> initializers;
  std::vector<Declaration> inputs;  // Without those that have an initializer.
  std::vector<Declaration> outputs;
  Names captures;       // What it reads from the graphs around it.
  Attributes defaults;  // Of a function.
};

struct File {
  Body main;
  std::map<std::string, Body> functions;  // By the `op` of the nodes that call them.
  uint64_t hash = 0;                      // Of the file and its external weights.
};

// Reads external weights from beside `path`. Throws BadFile if the model is damaged, or is beyond
// the limits.
File ParseFile(const std::string& path, std::string bytes);

}  // namespace dxp::onnx
