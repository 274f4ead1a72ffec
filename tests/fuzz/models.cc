#include "corpus/formats/zip.h"
#include "harnesses/inspect.h"
#include "tests/fuzz/targets.h"

namespace dxp::fuzz {

void FuzzOnnx(std::string_view bytes) { const ModelFile file({.path = Save("model.onnx", bytes)}); }

void FuzzPt2(std::string_view bytes) {
  std::map<std::string, std::string> members;
  for (const std::string& part : Parts(bytes, 0)) {
    const size_t end = std::min(part.find('\n'), part.size());
    const std::string name = part.substr(0, end);
    const auto is_plain = [](char letter) { return letter > ' ' && letter <= '~'; };
    if (end == part.size() || end > 200 || !std::ranges::all_of(name, is_plain)) continue;
    if (!name.empty() && !name.ends_with('/')) members["model/" + name] = part.substr(end + 1);
  }
  if (members.empty()) return;
  const Path file = Save("model.pt2", WriteZip({members.begin(), members.end()}));
  Inspect({.models = {{.name = "model", .path = file}}}, {}, {});
}

}  // namespace dxp::fuzz
