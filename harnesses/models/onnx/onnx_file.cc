#include "harnesses/models/onnx/onnx_file.h"

#include <ATen/ATen.h>
#include <dxp_onnx.pb.h>

#include "corpus/error.h"
#include "harnesses/models/graph/graph.h"

namespace dxp::onnx {
namespace {

using schema::AttributeProto;
using schema::TensorProto;

struct ElementType {
  const char* name;
  at::ScalarType type;
};

const std::map<int, ElementType> kElementTypes = {
    {TensorProto::FLOAT, {"float32", at::kFloat}}, {TensorProto::DOUBLE, {"float64", at::kDouble}},
    {TensorProto::INT32, {"int32", at::kInt}},     {TensorProto::INT64, {"int64", at::kLong}},
    {TensorProto::BOOL, {"bool", at::kBool}},
};

template <typename Field>
at::Tensor FromField(const Field& field) {
  return at::tensor(std::vector(field.begin(), field.end()));
}

at::Tensor ReadTensor(const TensorProto& proto) {
  const auto element = kElementTypes.find(proto.data_type());
  if (element == kElementTypes.end() || proto.external_data_size() > 0) {
    throw Unsupported("we cannot read the tensor " + proto.name());
  }
  const at::ScalarType type = element->second.type;
  at::Tensor flat;
  if (proto.has_raw_data()) {
    flat = at::empty({static_cast<int64_t>(proto.raw_data().size() / at::elementSize(type))}, type);
    std::memcpy(flat.data_ptr(), proto.raw_data().data(), flat.nbytes());
  } else if (type == at::kFloat) {
    flat = FromField(proto.float_data());
  } else if (type == at::kDouble) {
    flat = FromField(proto.double_data());
  } else if (type == at::kLong) {
    flat = FromField(proto.int64_data());
  } else {
    flat = FromField(proto.int32_data()).to(type);
  }
  return flat.view(Shape(proto.dims().begin(), proto.dims().end()));
}

std::optional<Attribute> ReadAttribute(const AttributeProto& proto) {
  switch (proto.type()) {
    case AttributeProto::INT:
      return int64_t{proto.i()};
    case AttributeProto::FLOAT:
      return proto.f();
    case AttributeProto::STRING:
      return proto.s();
    case AttributeProto::TENSOR:
      return ReadTensor(proto.t());
    case AttributeProto::INTS:
      return Shape(proto.ints().begin(), proto.ints().end());
    case AttributeProto::FLOATS:
      return std::vector<float>(proto.floats().begin(), proto.floats().end());
    case AttributeProto::STRINGS:
      return std::vector<std::string>(proto.strings().begin(), proto.strings().end());
    default:
      return std::nullopt;
  }
}

Port ReadPort(const schema::ValueInfoProto& proto) {
  const auto& tensor = proto.type().tensor_type();
  const auto element = kElementTypes.find(tensor.elem_type());
  Port port{proto.name(), element == kElementTypes.end() ? "other" : element->second.name};
  for (const auto& size : tensor.shape().dim()) {
    port.shape.push_back(size.dim_value() > 0 ? size.dim_value() : -1);
  }
  return port;
}

std::string DomainName(const std::string& domain) { return domain == "ai.onnx" ? "" : domain; }

}  // namespace

File ParseFile(const std::string& path, std::string_view bytes) {
  schema::ModelProto model;
  if (!model.ParseFromString(bytes) || !model.has_graph() || model.opset_import().empty()) {
    throw InputError("{} is truncated or is not an ONNX model. Copy or export it again.", path);
  }
  std::map<std::string, int> opsets;
  for (const auto& opset : model.opset_import()) {
    opsets[DomainName(opset.domain())] = static_cast<int>(opset.version());
  }
  File file;
  const schema::GraphProto& graph = model.graph();
  for (const auto& tensor : graph.initializer())
    file.initializers[tensor.name()] = ReadTensor(tensor);
  for (const auto& input : graph.input()) {
    if (!file.initializers.contains(input.name())) file.inputs.push_back(ReadPort(input));
  }
  for (const auto& output : graph.output()) file.outputs.push_back(ReadPort(output));
  for (const auto& proto : graph.node()) {
    FileNode node{proto.name(), proto.op_type(), DomainName(proto.domain())};
    node.opset = opsets[node.domain];
    node.inputs.assign(proto.input().begin(), proto.input().end());
    node.outputs.assign(proto.output().begin(), proto.output().end());
    for (const auto& attribute : proto.attribute()) {
      if (auto value = ReadAttribute(attribute)) node.attributes[attribute.name()] = *value;
    }
    file.nodes.push_back(std::move(node));
  }
  return file;
}

}  // namespace dxp::onnx
