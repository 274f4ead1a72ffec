#pragma once

// A domain with files of its own: a table, sets, named arrays, texts or sounds.

#include "corpus/base/json.h"
#include "corpus/formats/codec.h"
#include "harnesses/domains/constraint.h"
#include "harnesses/seeds/seeds.h"
#include "harnesses/settings/harness_spec.h"

namespace dxp::inline domains {

struct NamedDomain {
  Space space;  // With its codec.
  std::vector<std::unique_ptr<Constraint>> constraints;
  // Makes more, for constraints that learn from the seeds. May be empty.
  std::function<std::vector<std::unique_ptr<Constraint>>(const std::vector<Sample>&)> constrain;
  // Applied to each model's preprocessing, for instance to standardise the columns.
  std::function<void(Preprocessing&)> prepare = [](Preprocessing&) {};
  // For stored rows whose rule has no `max_columns`, unless the user has set that. May be null.
  std::unique_ptr<Constraint> of_whole_rows;
  Values example;  // An input that the models can run on, for when there are no seeds.
  // What the scores at one position may stand for: a tokenizer's tokens or letters.
  std::vector<std::string> vocabulary;
};

inline std::optional<double> BoundOf(const HarnessSpec& spec, const std::string& name) {
  return spec.bounds.contains(name) ? std::optional(spec.bounds.at(name)) : std::nullopt;
}

// The constraints that the user names, or else `usual`. Throws an InputError if one is not among
// `known`, the constraints of these `inputs`.
std::vector<std::string> ChosenConstraints(const HarnessSpec& spec, std::vector<std::string> usual,
                                           const std::vector<std::string>& known,
                                           std::string_view inputs);

// A file that Hugging Face keeps with a model: in its folder, or above its folder `onnx`. It is
// empty if there is none.
Path FileBeside(const ModelSpec& model, const std::string& name);

// The object in such a JSON file, or an empty one.
Json ConfigBeside(const ModelSpec& model, const std::string& name);

}  // namespace dxp::inline domains
