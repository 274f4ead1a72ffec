#include "corpus/formats/origin.h"

#include "corpus/base/error.h"
#include "corpus/base/hash.h"
#include "corpus/base/json.h"
#include "corpus/formats/gzip.h"
#include "corpus/formats/npy.h"

namespace dxp::inline formats {
namespace {

constexpr int kVersion = 1;
constexpr size_t kMaxHeaderBytes = size_t{1} << 16;

}  // namespace

std::string EncodeOrigin(const Origin& origin, const Space& space) {
  const Json header = {{"version", kVersion},
                       {"root", origin.root->name},
                       {"root_hash", Hex(origin.root->hash)},
                       {"constraint", origin.rule.constraint},
                       {"bounds", origin.rule.bounds},
                       {"parameters", origin.rule.parameters}};
  const char* type = space.kind == InputKind::kImage   ? "uint8"
                     : space.kind == InputKind::kSound ? "int16"
                                                       : "float32";
  const Values& root = origin.root->values;
  const bool is_list = space.kind == InputKind::kArrays || space.kind == InputKind::kSound;
  return ToLine(header) + '\n' +
         Gzip(EncodeNpy(is_list ? Shape{std::ssize(root)} : space.shape, root, type));
}

Origin DecodeOrigin(std::string_view bytes, size_t size, const std::string& name) {
  const auto damaged = [&] { return InputError("{} has a damaged origin record.", name); };
  const size_t end = bytes.find('\n');
  if (end > kMaxHeaderBytes) throw damaged();
  try {
    const Json header = Json::parse(bytes.substr(0, end));
    if (header.at("version") != kVersion) {
      throw InputError("{} has an origin record of version {}. Use a later dxp-fuzz.", name,
                       ToLine(header.at("version")));
    }
    const std::string label = name + "'s origin record";
    NpyArray root = DecodeNpy(
        Gunzip(bytes.substr(end + 1), label, kMaxHeaderBytes + (size * sizeof(float))), label);
    Origin origin{MakeRoot(std::move(root.values), header.at("root")),
                  {header.at("constraint"), header.at("bounds"), header.at("parameters")}};
    if (origin.root->values.size() != size || header.at("root_hash") != Hex(origin.root->hash)) {
      throw damaged();
    }
    return origin;
  } catch (const Json::exception&) {
    throw damaged();
  }
}

}  // namespace dxp::inline formats
