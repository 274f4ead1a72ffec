// PyTorch's files are zip archives with everything inside one top folder of any name.
#pragma once

#include <string>
#include <vector>

#include "corpus/formats/zip.h"

namespace dxp::pytorch {

// Members are named without the top folder. Every failure throws an InputError.
class Archive {
 public:
  // `bytes` must outlive it.
  Archive(std::string_view bytes, const std::string& path);

  const std::string& path() const { return path_; }
  const std::vector<std::string>& names() const { return names_; }
  bool Has(const std::string& name) const { return zip_.Has(top_ + name); }
  std::string Read(const std::string& name) const { return zip_.Read(top_ + name); }

 private:
  std::string path_;
  ZipReader zip_;
  std::string top_;
  std::vector<std::string> names_;
};

}  // namespace dxp::pytorch
