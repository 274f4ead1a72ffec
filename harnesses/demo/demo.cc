#include "harnesses/demo/demo.h"

#include "corpus/base/error.h"
#include "corpus/formats/formats.h"
#include "corpus/formats/png.h"

namespace dxp::inline demo {
namespace {

struct Embedded {
  std::string_view name;
  std::string_view bytes;
};

// The build writes this list from the folder `files`.
constexpr Embedded kFiles[] = {
#include "demo_files.inc"
};

}  // namespace

DemoFiles LayOutDemo(const Path& folder) {
  DemoFiles demo{.seeds = folder / "seeds"};
  for (const char* name : {"original", "int8", "int8-wrapping", "pruned", "retrained"})
    demo.models.push_back(folder / "models" / fmt::format("{}.onnx", name));
  std::map<Path, std::string> files;
  for (const auto& [name, bytes] : kFiles) {
    if (name.ends_with(".onnx")) {
      files[folder / "models" / name] = bytes;
    } else if (name.ends_with(".txt")) {
      files[folder / name] = bytes;
    } else {
      const NpyArray digits = Decode(bytes, std::string(name)).blocks[0].array;
      const int64_t size = digits.shape[1] * digits.shape[2];
      for (int64_t row = 0; row < digits.shape[0]; ++row) {
        const auto first = digits.values.begin() + (row * size);
        files[demo.seeds / fmt::format("digit-{:03}.png", row)] =
            EncodePng({{digits.shape[1], digits.shape[2], 1, {first, first + size}}});
      }
    }
  }
  std::erase_if(files, [](const auto& file) {
    if (!Exists(file.first)) return false;
    if (ReadFile(file.first) == file.second) return true;
    throw InputError("{} is not the demo's file, and is left as it is. Name another folder.",
                     file.first.string());
  });
  for (const auto& [path, bytes] : files) {
    CreateFolder(path.parent_path());
    WriteFile(path, bytes);
  }
  return demo;
}

}  // namespace dxp::inline demo
