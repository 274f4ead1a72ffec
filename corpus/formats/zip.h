// Zip archives in memory: NumPy's .npz and PyTorch's model files.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "corpus/base/files.h"

struct zip;

namespace dxp::inline formats {

bool IsZip(std::string_view bytes);

// Every failure throws an InputError that starts with `name`. Not for use from several threads.
class ZipReader {
 public:
  // `bytes` must outlive the reader. An archive whose members add up to more than `limit` bytes
  // is refused before anything is unpacked, and no member may yield more than it declares.
  ZipReader(std::string_view bytes, std::string name, size_t limit = kMaxFileBytes);

  // In the archive's order.
  const std::vector<std::string>& Names() const { return names_; }

  bool Has(const std::string& member) const;

  // Unpacks a member and verifies its checksum.
  std::string Read(const std::string& member) const;

 private:
  std::string name_;
  std::unique_ptr<zip, void (*)(zip*)> archive_;
  std::vector<std::string> names_;
};

// Stores names and contents in order, uncompressed. The bytes depend on nothing else.
std::string WriteZip(const std::vector<std::pair<std::string, std::string>>& members);

}  // namespace dxp::inline formats
