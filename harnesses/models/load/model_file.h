// Loading has two steps, because the inputs' space is inferred from what the models declare, and
// a model can be prepared only once that space is known.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "corpus/base/error.h"
#include "corpus/base/space.h"
#include "harnesses/models/api/bind_options.h"
#include "harnesses/models/api/model.h"
#include "harnesses/models/api/spec.h"

namespace dxp::inline graph {
struct ImportedModel;
}

namespace dxp::inline load {

class ModelFile {
 public:
  // Tells the format by content and imports the model. Throws an InputError that names the file.
  explicit ModelFile(ModelSpec spec);
  ModelFile(ModelFile&&) noexcept;
  ModelFile& operator=(ModelFile&&) noexcept;
  ~ModelFile();

  const ModelSpec& spec() const { return spec_; }
  // The steps play no part until the model is bound.
  Preprocessing& preprocessing() { return spec_.preprocessing; }
  const Port& port() const;
  uint64_t hash() const;

  // Prepares the model for inputs of one space, and checks our graph against its runtime.
  std::unique_ptr<Model> Bind(const BindOptions& options) &&;

  // The same in two steps, so that several models can take the slow second one together. Until
  // then, the model has only its runtime.
  struct Pending {
    std::unique_ptr<Model> model;
    std::function<void()> finish;
  };
  Pending Begin(const BindOptions& options) &&;

 private:
  ModelSpec spec_;
  std::unique_ptr<ImportedModel> imported_;
};

}  // namespace dxp::inline load
