#include "corpus/tail.h"

#include <fstream>

namespace dxp {

std::vector<std::string> Tail::Read(const Path& file) {
  std::ifstream stream(file, std::ios::binary | std::ios::ate);
  if (!stream) return {};
  if (stream.tellg() < static_cast<std::streamoff>(offset_)) offset_ = 0;
  stream.seekg(static_cast<std::streamoff>(offset_));
  std::vector<std::string> lines;
  for (std::string line; std::getline(stream, line) && !stream.eof();) {
    // NFS may show zeros where a write has yet to arrive.
    if (line.find('\0') != std::string::npos) break;
    offset_ += line.size() + 1;
    lines.push_back(std::move(line));
  }
  return lines;
}

}  // namespace dxp
