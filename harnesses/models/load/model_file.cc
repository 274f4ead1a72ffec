#include "harnesses/models/load/model_file.h"

#include <c10/util/Exception.h>

#include <array>

#include "corpus/formats/codec.h"
#include "harnesses/models/engines/bound_model.h"
#include "harnesses/models/graph/device.h"
#include "harnesses/models/graph/ignored_leaks.h"
#include "harnesses/models/graph/preprocessor.h"
#include "harnesses/models/graph/runtime.h"
#include "harnesses/models/runtimes/runtimes.h"

namespace dxp::inline load {
namespace {

// A file's names may hold anything, and a message is one line on a terminal.
std::string Printable(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return std::iscntrl(c) != 0; }, '?');
  return text;
}

void MakeNamesPrintable(ImportedModel& model) {
  model.black_box_reason = Printable(model.black_box_reason);
  for (std::optional<Graph>* graph : {&model.graph, &model.whole_graph}) {
    if (!*graph) continue;
    for (Node& node : (*graph)->nodes) node.name = Printable(node.name);
  }
}

// Whatever a library throws about a model is, to the user, a fault of that file.
template <typename Step>
auto Blaming(const ModelSpec& spec, const Step& step) {
  try {
    return step();
  } catch (const InputError& error) {
    throw InputError("{}", Printable(error.what()));
  } catch (const OverLimit& error) {
    throw InputError("{} is refused: {}.", spec.path, Printable(error.what()));
  } catch (const std::exception& error) {
    throw InputError("{} cannot be loaded: {}", spec.path, Printable(FirstLine(error.what())));
  }
}

}  // namespace

ModelFile::ModelFile(ModelSpec spec) : spec_(std::move(spec)) {
  PrepareThread();
  imported_ = std::make_unique<ImportedModel>(Blaming(spec_, [&] { return ImportModel(spec_); }));
}

ModelFile::ModelFile(ModelFile&&) noexcept = default;
ModelFile& ModelFile::operator=(ModelFile&&) noexcept = default;
ModelFile::~ModelFile() = default;

const Port& ModelFile::port() const { return imported_->port; }

uint64_t ModelFile::hash() const { return imported_->hash; }

std::unique_ptr<Model> ModelFile::Bind(const BindOptions& options) && {
  Pending pending = std::move(*this).Begin(options);
  pending.finish();
  return std::move(pending.model);
}

ModelFile::Pending ModelFile::Begin(const BindOptions& options) && {
  const IgnoredLeaks ignored;
  return Blaming(spec_, [&] {
    if (!options.quantize_input) imported_->port.scale.reset();
    const auto example = [&] {
      const Space& space = options.space;
      const Values& probe = options.probes.at(0);
      return Preprocessor(spec_, imported_->port, space)(
          at::tensor(space.codec ? space.codec->Expand(probe) : probe).unsqueeze(0));
    };
    imported_->runtime->Trace(example, *imported_);
    MakeNamesPrintable(*imported_);
    auto model = std::make_unique<BoundModel>(spec_, *imported_, options);
    auto finish = [model = model.get(), spec = spec_, options,
                   imported = std::shared_ptr(std::move(imported_))] {
      const IgnoredLeaks ignored;
      Blaming(spec, [&] { model->AddGraph(spec, std::move(*imported), options); });
    };
    return Pending{std::move(model), std::move(finish)};
  });
}

}  // namespace dxp::inline load
