#include "harnesses/models/import/onnx/file/tensor_reader.h"

#include <ATen/ATen.h>

#include <charconv>
#include <fstream>

#include "corpus/base/hash.h"

namespace dxp::onnx {
namespace {

namespace fs = std::filesystem;
using schema::TensorProto;

bool Holds(const Path& folder, const Path& file) {
  return std::ranges::mismatch(folder, file).in1 == folder.end();
}

int64_t ParseCount(const std::string& text) {
  int64_t count = -1;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, count).ptr != end || count < 0) {
    throw BadFile("gives '{}' as the offset or length of external weights", text);
  }
  return count;
}

template <typename Field>
std::string Pack(const Field& field, size_t width) {
  std::string bytes(field.size() * width, '\0');
  for (int i = 0; i < field.size(); ++i) std::memcpy(&bytes[i * width], &field[i], width);
  return bytes;
}

// The typed fields as raw data. Each entry holds one value, or two of 4 bits, in its low bytes.
std::string PackFields(const TensorProto& proto, const TypeInfo& info) {
  const size_t width = std::max(1, info.bits / 8);
  if (info.type == Type::kFloat) return Pack(proto.float_data(), width);
  if (info.type == Type::kDouble) return Pack(proto.double_data(), width);
  if (info.type == Type::kInt64) return Pack(proto.int64_data(), width);
  if (info.stored == at::kUInt32 || info.bits == 64) return Pack(proto.uint64_data(), width);
  return Pack(proto.int32_data(), width);
}

at::Tensor Decode(std::string_view bytes, const TypeInfo& info, const Shape& shape) {
  const at::ScalarType unit = info.bits == 4 || info.type == Type::kBool ? at::kByte : info.stored;
  at::Tensor flat = at::empty({static_cast<int64_t>(bytes.size() / at::elementSize(unit))}, unit);
  std::ranges::copy(bytes, static_cast<char*>(flat.data_ptr()));
  if (info.bits == 4) {
    flat = at::stack({flat.remainder(16), flat.div(16, "floor")}, 1).flatten().to(at::kFloat);
    flat = at::where(flat > info.high, flat - 16, flat).narrow(0, 0, Volume(shape));
  }
  return flat.to(info.carried).view(shape);
}

}  // namespace

// A link may lead to where the model file itself really is, as in Hugging Face's cache.
Path TensorReader::Locate(const std::string& location) const {
  const Path folder = fs::canonical(fs::absolute(model_).parent_path());
  const bool inside =
      Path(location).is_relative() && Holds(folder, (folder / location).lexically_normal());
  std::error_code missing;
  Path file = inside ? fs::canonical(folder / location, missing) : Path();
  if (missing)
    throw BadFile("needs the weight file {}, which is missing from its folder", location);
  if (!Holds(folder, file) && !Holds(fs::canonical(model_).parent_path(), file)) {
    throw BadFile("points to weights outside its folder: {}", location);
  }
  if (!fs::is_regular_file(file)) throw BadFile("points to weights that are no file: {}", location);
  return file;
}

std::string TensorReader::ReadExternal(const TensorProto& proto, double expected_bytes) {
  std::map<std::string, std::string> entries{{"offset", "0"}};
  for (const auto& entry : proto.external_data()) entries[entry.key()] = entry.value();
  const Path file = Locate(entries["location"]);
  const int64_t offset = ParseCount(entries["offset"]);
  const int64_t available = static_cast<int64_t>(fs::file_size(file)) - offset;
  int64_t length = entries.contains("length") ? ParseCount(entries["length"]) : available;
  if (expected_bytes > length || length > available || available < 0) {
    throw BadFile("needs more of the weight file {} than there is. Copy it again",
                  entries["location"]);
  }
  if (expected_bytes >= 0) length = static_cast<int64_t>(expected_bytes);
  if (length > kMaxWeightBytes - external_bytes_) {
    throw BadFile("has over {} GB of external weights", kMaxWeightBytes >> 30);
  }
  external_bytes_ += length;
  std::string bytes(length, '\0');
  if (!std::ifstream(file, std::ios::binary).seekg(offset).read(bytes.data(), length)) {
    throw BadFile("needs the weight file {}, which cannot be read", entries["location"]);
  }
  hash_ = Hash(Hex(hash_) + Hex(Hash(bytes)));
  return bytes;
}

Literal TensorReader::Read(const TensorProto& proto) {
  const Shape shape(proto.dims().begin(), proto.dims().end());
  if (shape.size() > kMaxRank || std::ranges::any_of(shape, [](int64_t n) { return n < 0; })) {
    throw BadFile("gives the tensor '{}' an impossible shape", proto.name());
  }
  const Type type{proto.data_type()};
  const TypeInfo* info = FindType(type);
  const double expected = info == nullptr ? -1 : std::ceil(CountValues(shape) * info->bits / 8);
  const bool external = proto.data_location() == TensorProto::EXTERNAL;
  std::string gathered = external ? ReadExternal(proto, expected) : "";
  if (type == Type::kString && proto.string_data_size() == CountValues(shape)) {
    const Names strings(proto.string_data().begin(), proto.string_data().end());
    Shape numbers;
    std::ranges::transform(strings, std::back_inserter(numbers), StringNumber);
    return {at::tensor(numbers).view(shape), type, strings};
  }
  if (info == nullptr) return {{}, type};
  if (!external && !proto.has_raw_data()) gathered = PackFields(proto, *info);
  const std::string& bytes = !external && proto.has_raw_data() ? proto.raw_data() : gathered;
  if (static_cast<double>(bytes.size()) != expected) {
    throw BadFile("holds {} bytes for the tensor '{}', whose shape needs {:.0f}", bytes.size(),
                  proto.name(), expected);
  }
  return {Decode(bytes, *info, shape), type};
}

Literal TensorReader::Read(const schema::SparseTensorProto& proto) {
  const Shape shape(proto.dims().begin(), proto.dims().end());
  CheckSize(CountValues(shape));
  Literal values = Read(proto.values());
  at::Tensor places = Read(proto.indices()).tensor;
  if (!values.tensor.defined()) return values;
  const at::Tensor dense = at::zeros(shape, values.tensor.options());
  if (places.dim() == 2) places = (places * at::tensor(dense.strides())).sum(1);
  return {dense.put_(places.to(at::kLong), values.tensor), values.type};
}

}  // namespace dxp::onnx
