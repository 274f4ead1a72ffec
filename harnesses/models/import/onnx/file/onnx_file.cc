#include "harnesses/models/import/onnx/file/onnx_file.h"

#include <dxp_onnx.pb.h>

#include "corpus/base/hash.h"
#include "harnesses/models/import/onnx/file/structure.h"
#include "harnesses/models/import/onnx/file/tensor_reader.h"

namespace dxp::onnx {
namespace {

using schema::AttributeProto;

std::string Qualify(const std::string& domain, const std::string& op, const std::string& overload) {
  const std::string name = domain.empty() || domain == "ai.onnx" ? op : domain + "." + op;
  return overload.empty() ? name : name + ":" + overload;
}

Declaration ReadDeclaration(const schema::ValueInfoProto& proto) {
  const auto& element = proto.type().sequence_type().elem_type();
  const auto& tensor =
      (element.has_map_type() ? element.map_type().value_type() : proto.type()).tensor_type();
  Declaration declared{proto.name(), Type{tensor.elem_type()}, {}, element.has_map_type()};
  for (const auto& size : tensor.shape().dim()) {
    declared.shape.push_back(size.dim_value() > 0 ? size.dim_value() : -1);
  }
  return declared;
}

// torch.export writes a Python list of the enclosing modules, then the call itself:
// ['', 'layer1', 'layer1.0', 'layer1.0.conv1', 'conv2d'].
std::string ReadModule(const schema::NodeProto& proto) {
  for (const auto& entry : proto.metadata_props()) {
    if (entry.key() != "pkg.torch.onnx.name_scopes") continue;
    const std::string scopes = entry.value().substr(0, entry.value().rfind("', '"));
    return scopes.size() == entry.value().size() ? "" : scopes.substr(scopes.rfind('\'') + 1);
  }
  return "";
}

// Reads the graphs of a model, or of one function, which has its own opsets.
class BodyReader {
 public:
  template <typename Proto>
  BodyReader(const Proto& owner, TensorReader& tensors) : tensors_(tensors) {
    for (const auto& opset : owner.opset_import()) {
      opsets_[Qualify(opset.domain(), "", "")] = static_cast<int>(opset.version());
    }
  }

  Body Read(const schema::GraphProto& graph) {
    Body body;
    for (const auto& tensor : graph.initializer()) {
      body.initializers[tensor.name()] = tensors_.Read(tensor);
    }
    for (const auto& tensor : graph.sparse_initializer()) {
      body.initializers[tensor.values().name()] = tensors_.Read(tensor);
    }
    for (const auto& input : graph.input()) {
      if (!body.initializers.contains(input.name())) body.inputs.push_back(ReadDeclaration(input));
    }
    for (const auto& output : graph.output()) body.outputs.push_back(ReadDeclaration(output));
    for (const auto& node : graph.node()) body.nodes.push_back(Read(node));
    SortNodes(body);
    return body;
  }

  Body Read(const schema::FunctionProto& function) {
    Body body;
    for (const auto& name : function.input()) body.inputs.push_back({name});
    for (const auto& name : function.output()) body.outputs.push_back({name});
    for (const auto& node : function.node()) body.nodes.push_back(Read(node));
    for (const auto& attribute : function.attribute_proto()) Read(attribute, body.defaults);
    SortNodes(body);
    return body;
  }

 private:
  FileNode Read(const schema::NodeProto& proto) {
    FileNode node{.name = proto.name(),
                  .op = Qualify(proto.domain(), proto.op_type(), proto.overload()),
                  .opset = opsets_[Qualify(proto.domain(), "", "")],
                  .inputs = {proto.input().begin(), proto.input().end()},
                  .outputs = {proto.output().begin(), proto.output().end()},
                  .module = ReadModule(proto)};
    for (const auto& attribute : proto.attribute()) Read(attribute, node.attributes);
    return node;
  }

  void Read(const AttributeProto& proto, Attributes& attributes) {
    const auto set = [&](Attribute value) { attributes.values[proto.name()] = std::move(value); };
    if (!proto.ref_attr_name().empty()) return set(Reference{proto.ref_attr_name()});
    switch (proto.type()) {
      case AttributeProto::INT:
        return set(int64_t{proto.i()});
      case AttributeProto::FLOAT:
        return set(proto.f());
      case AttributeProto::STRING:
        return set(proto.s());
      case AttributeProto::TENSOR:
        return set(tensors_.Read(proto.t()));
      case AttributeProto::SPARSE_TENSOR:
        return set(tensors_.Read(proto.sparse_tensor()));
      case AttributeProto::GRAPH:
        return set(std::make_shared<const Body>(Read(proto.g())));
      case AttributeProto::INTS:
        return set(Shape(proto.ints().begin(), proto.ints().end()));
      case AttributeProto::FLOATS:
        return set(std::vector<float>(proto.floats().begin(), proto.floats().end()));
      case AttributeProto::STRINGS:
        return set(Names(proto.strings().begin(), proto.strings().end()));
      default:  // No operator of ours takes these, but the runtime must not get them unchecked.
        for (const auto& tensor : proto.tensors()) tensors_.Read(tensor);
        for (const auto& tensor : proto.sparse_tensors()) tensors_.Read(tensor);
        for (const auto& graph : proto.graphs()) Read(graph);
    }
  }

  TensorReader& tensors_;
  std::map<std::string, int> opsets_;
};

}  // namespace

File ParseFile(const std::string& path, std::string bytes) {
  if (bytes.size() > INT_MAX) throw BadFile("is over 2 GB. Export it with external weights");
  schema::ModelProto model;
  if (!model.ParseFromString(bytes) || !model.has_graph() || model.opset_import().empty()) {
    throw BadFile("is truncated, nested too deeply or not an ONNX model. Copy or export it again");
  }
  TensorReader tensors(path, Hash(bytes));
  std::string().swap(bytes);  // A large model would otherwise be in memory three times.
  File file{BodyReader(model, tensors).Read(model.graph())};
  for (const auto& function : model.functions()) {
    file.functions[Qualify(function.domain(), function.name(), function.overload())] =
        BodyReader(function, tensors).Read(function);
  }
  file.hash = tensors.hash();
  CheckStructure(file);
  return file;
}

}  // namespace dxp::onnx
