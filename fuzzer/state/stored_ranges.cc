#include "fuzzer/state/stored_ranges.h"

#include "corpus/formats/npy.h"
#include "corpus/base/hash.h"
#include "corpus/base/files.h"

namespace dxp {
namespace {

Path PathOf(const Workdir& workdir, const ModelInfo& model) {
  std::string key = Hex(model.hash) + model.input;
  for (const Layer& layer : model.layers) key += fmt::format(" {}:{}", layer.name, layer.size);
  return workdir.Ranges(Hex(Hash(key)));
}

}  // namespace

std::optional<Profile> LoadRanges(const Workdir& workdir, const ModelInfo& model,
                                   const Messages& messages) {
  const Path path = PathOf(workdir, model);
  std::error_code unknown;
  if (workdir.corpus().empty() || !std::filesystem::exists(path, unknown)) return std::nullopt;
  try {
    const NpyArray array = DecodeNpy(ReadFile(path), path.string());
    if (array.shape != Shape{2, model.neurons})
      throw InputError("{} has the wrong shape.", path.string());
    Profile profile;
    profile.low.assign(array.values.begin(), array.values.begin() + model.neurons);
    profile.high.assign(array.values.begin() + model.neurons, array.values.end());
    return profile;
  } catch (const InputError& error) {
    messages.warning(std::string(error.what()) + " The ranges are measured again.");
    return std::nullopt;
  }
}

void SaveRanges(const Workdir& workdir, const ModelInfo& model, bool replace, Profile& profile) {
  Values values = profile.low;
  values.insert(values.end(), profile.high.begin(), profile.high.end());
  const std::string bytes = EncodeNpy({2, model.neurons}, values, "float32");
  CreateFolder(workdir.state());
  if (!replace && WriteNewFile(PathOf(workdir, model), bytes)) return;
  if (auto stored = replace ? std::nullopt : LoadRanges(workdir, model, {})) {
    profile = std::move(*stored);
  } else {
    WriteFile(PathOf(workdir, model), bytes);
  }
}

}  // namespace dxp
