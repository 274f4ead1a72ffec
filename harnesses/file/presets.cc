#include <map>

#include "harnesses/file/harness_file.h"

namespace dxp::inline harness_file {
namespace {

const std::map<std::string, std::string>& Presets() {
  static const std::map<std::string, std::string> kPresets = {
      {"mnist", R"(
        [input]
        size = [28, 28]
      )"},
      {"pdf", R"(
        classes = ["benign", "malicious"]
        [input]
        kind = "table"
        max_columns = 135
      )"},
      {"driving", R"(
        oracle = "steering"
        [input]
        size = [100, 100]
        natural = 40  # A larger shift or turn of the camera would change the right angle.
      )"},
      {"drebin", fmt::format(R"(
        classes = ["benign", "malicious"]
        [input]
        kind = "set"
        addable = {}
      )",
                             kManifestFeatures)},
      {"imagenet", R"(
        [defaults]
        mean = [0.485, 0.456, 0.406]
        std = [0.229, 0.224, 0.225]
        [input]
        size = [224, 224]
      )"},
  };
  return kPresets;
}

}  // namespace

const char* FindPreset(const std::string& name) {
  return Presets().contains(name) ? Presets().at(name).c_str() : nullptr;
}

std::vector<std::string> PresetNames() {
  std::vector<std::string> names;
  for (const auto& [name, text] : Presets()) names.push_back(name);
  return names;
}

std::vector<std::string> ImageNetClasses() {
  return {
#include <imagenet_classes.inc>
  };
}

}  // namespace dxp::inline harness_file
