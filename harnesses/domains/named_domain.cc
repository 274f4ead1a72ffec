#include "harnesses/domains/named_domain.h"

#include <fmt/ranges.h>

#include "corpus/base/text.h"

namespace dxp::inline domains {

std::vector<std::string> ChosenConstraints(const HarnessSpec& spec, std::vector<std::string> usual,
                                           const std::vector<std::string>& known,
                                           std::string_view inputs) {
  for (const std::string& name : spec.constraints) {
    if (std::ranges::count(known, name) > 0) continue;
    throw InputError("the constraint `{}` is not for {}. Use {}.", name, inputs,
                     fmt::join(known, " or "));
  }
  if (!spec.constraints.empty()) return spec.constraints;
  return usual;
}

Path FileBeside(const ModelSpec& model, const std::string& name) {
  const Path folder = Path(model.path).parent_path();
  if (Exists(folder / name)) return folder / name;
  const Path above = folder.parent_path() / name;
  return folder.filename() == "onnx" && Exists(above) ? above : Path();
}

Json ConfigBeside(const ModelSpec& model, const std::string& name) {
  const Path file = FileBeside(model, name);
  if (file.empty()) return Json::object();
  Json config = Json::parse(ReadText(file), nullptr, /*allow_exceptions=*/false);
  if (!config.is_object()) throw InputError("{} holds no JSON object.", file.string());
  return config;
}

}  // namespace dxp::inline domains
