// What the user says is under test, in flags, a preset or a harness file.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harnesses/models/api/spec.h"
#include "harnesses/oracles/oracle.h"

namespace dxp::inline settings {

// The kinds of Drebin's features that come from an app's manifest, and so may be added.
inline const std::vector<std::string> kManifestFeatures = {"feature::*",  "permission::*",
                                                           "activity::*", "service_receiver::*",
                                                           "provider::*", "intent::*"};

struct InputSpec {
  Shape size;                 // Height and width that image seeds are scaled and cropped to.
  std::vector<double> range;  // The least and the largest value of a tensor.
  std::string kind;      // "table" or "set"; empty if the features file or the seeds are to tell.
  std::string features;  // The path of the features file.
  std::vector<std::string> addable;  // Glob patterns of the names that may be added to a set.
  std::string tokenizer;             // A folder, a file or a name on the Hugging Face Hub.
  std::string synonyms;              // The path of a file.
  int rate = 0;  // Of sounds, in samples a second. 0 leaves it to the model's config.
};

struct HarnessSpec {
  std::vector<ModelSpec> models;
  ModelSpec defaults;  // For models that are named only on the command line.
  InputSpec input;
  std::vector<std::string> constraints;  // Empty: linf.
  std::map<std::string, double> bounds;  // By the name of the constraint.
  std::vector<std::string> class_names;
  OracleSpec oracle;
  // A preset's names, which are only shown, and only if the models have as many classes.
  std::vector<std::string> usual_class_names;
};

// Splits "a.onnx:opt=none" into the path and the runtime's options of `spec`.
void SetSource(const std::string& source, ModelSpec& spec);

// Makes `sources` the models. Each keeps the settings of the harness's model with the same file,
// else of the one in the same place if the counts are equal, else the defaults.
void ChooseModels(const std::vector<std::string>& sources, HarnessSpec& spec);

// Gives every model without a name a short one that no other has, and that holds no absolute path.
void NameModels(std::vector<ModelSpec>& models);

inline bool IsCommand(const std::string& source) { return source.starts_with("cmd:"); }

}  // namespace dxp::inline settings
