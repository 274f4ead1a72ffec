#include "harnesses/models/load/mender.h"

#include "harnesses/models/engines/bound_model.h"
#include "harnesses/models/graph/scores.h"
#include "harnesses/models/runtimes/import_file.h"
#include "harnesses/models/runtimes/onnx_calls.h"
#include "harnesses/models/runtimes/python_host.h"

namespace dxp::inline load {
namespace {

onnx::Ports PortsOf(const ModelSpec& spec) try {
  return onnx::ChoosePorts(spec, onnx::ParseFile(spec.path, ReadModel(spec.path)));
} catch (const std::exception&) {
  throw InputError("{} cannot be mended, since it is no ONNX file.", spec.name);
}

}  // namespace

struct Mender::Parts {
  Parts(const ModelSpec& reference, const ModelSpec& spec, const Model& model)
      : twin(dynamic_cast<const BoundModel&>(model)),
        ports(PortsOf(spec)),
        host({.path = spec.path, .options = {{"reference", reference.path}}}, "mend") {}

  const BoundModel& twin;
  onnx::Ports ports;
  PythonHost host;
};

Mender::Mender(const ModelSpec& reference, const ModelSpec& spec, const Model& twin)
    : parts_(std::make_unique<Parts>(reference, spec, twin)) {}

Mender::~Mender() = default;

bool Mender::has_reference() const { return parts_->host.about().at("has_reference"); }

void Mender::AddInput(std::span<const float> input, std::span<const float> answer) {
  PythonHost::Tensors tensors;
  for (const auto& [name, stored] : FeedOf(parts_->ports, parts_->twin.RuntimeInput({&input, 1})))
    tensors.emplace_back(name, stored.tensor);
  if (!answer.empty()) tensors.emplace_back("", Stack({&answer, 1}));
  parts_->host.Run(tensors);
}

Json Mender::Ask(const Json& request) try {
  return parts_->host.Ask(request);
} catch (const std::runtime_error& error) {
  throw InputError("{}", error.what());
}

}  // namespace dxp::inline load
