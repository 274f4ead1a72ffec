#include "harnesses/models/import/pytorch/exported/weights.h"

#include <ATen/ATen.h>

#include "corpus/base/error.h"
#include "harnesses/models/import/pytorch/exported/json_values.h"

namespace dxp::pytorch {
namespace {

at::Tensor ToBytes(const std::string& data) {
  const at::Tensor bytes = at::empty({std::ssize(data)}, at::kByte);
  std::ranges::copy(data, static_cast<char*>(bytes.data_ptr()));
  return bytes;
}

at::Tensor ViewAs(const std::string& name, const at::Tensor& bytes, const Json& meta) {
  const at::ScalarType type = ReadType(meta.at("dtype"));
  const Shape sizes = ReadSizes(meta.at("sizes"));
  if (!IsSaneShape(sizes)) {
    throw std::runtime_error(
        fmt::format("its weight {:?} has more than {} values", name, kMaxTensorValues));
  }
  if (Volume(sizes) == 0) return at::empty(sizes, type);
  try {
    // as_strided checks the bounds.
    return bytes.view(type).as_strided(sizes, ReadSizes(meta.at("strides")),
                                       meta.at("storage_offset").at("as_int").get<int64_t>());
  } catch (const c10::Error&) {
    throw std::runtime_error(fmt::format("its weight {:?} reaches beyond its data", name));
  }
}

}  // namespace

std::map<std::string, at::Tensor> ReadWeights(const Archive& archive, const std::string& model) {
  std::map<std::string, at::Tensor> weights;
  std::map<std::string, at::Tensor> members;  // Tied weights share one.
  for (const std::string kind : {"weights", "constants"}) {
    const std::string index = fmt::format("data/{0}/{1}_{0}_config.json", kind, model);
    if (!archive.Has(index)) {
      throw InputError(
          "{} keeps its weights in a pickle, which is never opened. Save it again with "
          "torch.export.save of PyTorch 2.9 or later.",
          archive.path());
    }
    const Json config = Json::parse(archive.Read(index));
    for (const auto& [name, entry] : config.at("config").items()) {
      if (entry.at("use_pickle") == true) {
        throw InputError(
            "{} keeps {:?} in a pickle, which is never opened. Export a model with plain "
            "tensors, or run it in PyTorch with :runtime=torch after its path.",
            archive.path(), name);
      }
      const std::string member = "data/" + kind + "/" + entry.at("path_name").get<std::string>();
      if (!members.contains(member)) members[member] = ToBytes(archive.Read(member));
      weights[name] = ViewAs(name, members[member], entry.at("tensor_meta"));
    }
  }
  return weights;
}

}  // namespace dxp::pytorch
