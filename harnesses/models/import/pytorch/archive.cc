#include "harnesses/models/import/pytorch/archive.h"

namespace dxp::pytorch {
namespace {

// PyTorch compresses only the code, so an honest archive is not much smaller than its members.
size_t UnpackedLimit(size_t packed) { return (size_t{256} << 20) + (4 * packed); }

}  // namespace

Archive::Archive(std::string_view bytes, const std::string& path)
    : path_(path), zip_(bytes, path, UnpackedLimit(bytes.size())) {
  const std::vector<std::string>& all = zip_.Names();
  if (!all.empty()) top_ = all[0].substr(0, all[0].find('/') + 1);
  const auto inside = [&](const std::string& name) { return name.starts_with(top_); };
  if (!std::ranges::all_of(all, inside)) top_.clear();
  for (const std::string& name : all) names_.push_back(name.substr(top_.size()));
}

}  // namespace dxp::pytorch
