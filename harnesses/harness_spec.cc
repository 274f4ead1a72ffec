#include "harnesses/harness_spec.h"

#include <algorithm>

#include "corpus/error.h"
#include "corpus/files.h"
#include "corpus/text.h"

namespace dxp {
namespace {

bool SameFile(const ModelSpec& left, const ModelSpec& right) {
  std::error_code unknown;
  return left.path == right.path || std::filesystem::equivalent(left.path, right.path, unknown);
}

std::string WithOptions(std::string name, const ModelSpec& spec) {
  for (const auto& [key, value] : spec.options) name += fmt::format(":{}={}", key, value);
  return name;
}

std::string ShortName(const ModelSpec& spec) {
  if (!IsCommand(spec.path)) return WithOptions(Path(spec.path).filename().string(), spec);
  // The last file that a command names is most likely its model.
  std::vector<std::string> words = Split(spec.path.substr(spec.path.find(':') + 1), ' ');
  std::error_code unknown;
  const auto file = std::find_if(words.rbegin(), words.rend(), [&](const std::string& word) {
    return std::filesystem::exists(word, unknown);
  });
  return file == words.rend() ? spec.path : "cmd:" + Path(*file).filename().string();
}

}  // namespace

void SetSource(const std::string& source, ModelSpec& spec) {
  spec.source = spec.path = source;
  std::error_code unknown;
  while (!IsCommand(source) && !std::filesystem::exists(spec.path, unknown)) {
    const size_t colon = spec.path.rfind(':');
    const size_t equals = spec.path.find('=', colon);
    if (equals == std::string::npos) break;
    spec.options[spec.path.substr(colon + 1, equals - colon - 1)] = spec.path.substr(equals + 1);
    spec.path.resize(colon);
  }
}

void ChooseModels(const std::vector<std::string>& sources, HarnessSpec& spec) {
  std::vector<ModelSpec> chosen(sources.size());
  std::vector<std::optional<size_t>> matches(sources.size());
  const auto taken = [&](size_t known) { return std::ranges::count(matches, known) > 0; };
  for (size_t i = 0; i < sources.size(); ++i) {
    SetSource(sources[i], chosen[i]);
    for (size_t known = 0; known < spec.models.size(); ++known) {
      const bool better = !matches[i] || std::ranges::count(matches, matches[i]) > 1;
      if (better && SameFile(chosen[i], spec.models[known])) matches[i] = known;
    }
  }
  for (size_t i = 0; i < sources.size(); ++i) {
    if (matches[i]) {
      chosen[i] = spec.models[*matches[i]];
      if (std::ranges::count(matches, matches[i]) > 1) chosen[i].name.clear();
    } else if (sources.size() == spec.models.size() && !taken(i)) {
      chosen[i] = spec.models[i];
      chosen[i].name.clear();
    } else {
      chosen[i] = spec.defaults;
    }
    SetSource(sources[i], chosen[i]);
  }
  spec.models = std::move(chosen);
}

void NameModels(std::vector<ModelSpec>& models) {
  std::vector<std::string> names;
  for (ModelSpec& model : models) {
    std::string name = model.name.empty() ? ShortName(model) : model.name;
    const auto clashes = [&](const ModelSpec& other) {
      return other.path != model.path && ShortName(other) == name;
    };
    if (model.name.empty() && std::ranges::any_of(models, clashes)) {
      name = WithOptions(model.path, model);
    }
    names.push_back(name);
    const auto count = std::ranges::count(names, name);
    model.name = count > 1 ? fmt::format("{}#{}", name, count) : name;
  }
}

}  // namespace dxp
