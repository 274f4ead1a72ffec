// Loading has two steps, because the inputs' space is inferred from what the models declare, and
// a model can be prepared only once that space is known.
#pragma once

#include <functional>
#include <vector>
#include "corpus/base/space.h"
#include <memory>
#include <optional>
#include <string>
#include "corpus/base/error.h"
#include "harnesses/models/api/model.h"
#include "harnesses/models/api/spec.h"

namespace dxp {

// Models are tried on a few inputs while they load. Any input may crash or hang a runtime, so the
// caller gets to choose those inputs and to watch the calls.

struct Sample;

// Makes one call into a runtime.
using ProbeRunner = std::function<void(const std::function<void()>&)>;

inline void RunPlainly(const std::function<void()>& call) { call(); }

struct Probes {
  std::vector<Values> seeds;  // At least one.
  bool noise = true;          // Whether the checks may add an input that is far from any seed.
  bool checks = true;         // Whether checks.h applies at all.
};

struct Probing {
  // Optional. `models` is a hash of all the models' files.
  std::function<Probes(const std::vector<Sample>& samples, uint64_t models)> choose;
  ProbeRunner run = RunPlainly;
};

struct ImportedModel;

struct BindOptions {
  Space space;
  std::vector<Values> probes;     // A few real inputs to try the model on; at least one.
  std::string device = "cpu";     // As ResolveDevice returns it.
  bool score_by_runtime = false;  // Even where our graph agrees with the runtime on the probes.
  Messages messages;
  bool lane_kernels = true;  // Whether a network that suits them (chain/chain.h) may use them.
  ProbeRunner run = RunPlainly;
  // Whether the main output is read as class scores. If unset, the file tells.
  std::optional<bool> class_scores;
  // Whether the port's scale and zero point apply (quantized_input.h).
  bool quantize_input = false;
};

class ModelFile {
 public:
  // Tells the format by content and imports the model. Throws an InputError that names the file.
  explicit ModelFile(ModelSpec spec);
  ModelFile(ModelFile&&) noexcept;
  ModelFile& operator=(ModelFile&&) noexcept;
  ~ModelFile();

  const ModelSpec& spec() const { return spec_; }
  const Port& port() const;
  uint64_t hash() const;

  // Prepares the model for inputs of one space, and checks our graph against its runtime.
  std::unique_ptr<Model> Bind(const BindOptions& options) &&;

 private:
  ModelSpec spec_;
  std::unique_ptr<ImportedModel> imported_;
};

}  // namespace dxp
