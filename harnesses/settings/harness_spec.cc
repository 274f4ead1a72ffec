#include "harnesses/settings/harness_spec.h"

#include <algorithm>

#include "corpus/base/error.h"
#include "corpus/base/files.h"
#include "corpus/base/text.h"

namespace dxp::inline settings {
namespace {

bool SameFile(const ModelSpec& left, const ModelSpec& right) {
  std::error_code unknown;
  return left.path == right.path || std::filesystem::equivalent(left.path, right.path, unknown);
}

// Names are stored with every finding, so they hold no absolute path.
std::string WithOptions(std::string name, const ModelSpec& spec) {
  for (const auto& [key, value] : spec.options)
    name += fmt::format(":{}={}", key,
                        Path(value).is_absolute() ? Path(value).filename().string() : value);
  return name;
}

// The last file that a command names is most likely its model. Else it is known by its program.
Path FileOf(const ModelSpec& spec) {
  if (IsInMemory(spec.path)) return spec.path.substr(spec.path.find(':') + 1);
  if (!IsCommand(spec.path)) return spec.path;
  std::vector<std::string> words = Split(spec.path.substr(spec.path.find(':') + 1), ' ');
  for (std::string& word : words) {
    std::erase_if(word, [](char letter) { return letter == '"' || letter == '\''; });
    word.erase(0, word.find('=') + 1);
  }
  std::erase(words, "");
  std::error_code unknown;
  const auto file = std::find_if(words.rbegin(), words.rend(), [&](const std::string& word) {
    return std::filesystem::is_regular_file(word, unknown);
  });
  if (file != words.rend()) return *file;
  return words.empty() ? "" : words[0];
}

// The file's name, after up to so many of its folders.
std::string ShortName(const ModelSpec& spec, size_t folders) {
  const Path file = FileOf(spec).relative_path();
  Path name = file.filename();
  for (Path above = file.parent_path(); folders > 0 && !above.empty(); --folders) {
    name = above.filename() / name;
    above = above.parent_path();
  }
  return IsCommand(spec.path) ? "cmd:" + name.string() : WithOptions(name.string(), spec);
}

// Has as few folders as tell it from the names of other files.
std::string DistinctName(const ModelSpec& model, const std::vector<ModelSpec>& models) {
  const Path file = FileOf(model);
  const auto clashes = [&](size_t folders) {
    return std::ranges::any_of(models, [&](const ModelSpec& other) {
      return FileOf(other) != file && ShortName(other, folders) == ShortName(model, folders);
    });
  };
  const auto most = static_cast<size_t>(std::distance(file.begin(), file.end()));
  if (file.is_relative() && clashes(0)) return ShortName(model, most);
  size_t folders = 0;
  while (folders < most && clashes(folders)) ++folders;
  return ShortName(model, folders);
}

}  // namespace

void SetSource(const std::string& source, ModelSpec& spec) {
  spec.source = spec.path = source;
  while (!IsCommand(source) && !Exists(spec.path)) {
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
    const std::string name = model.name.empty() ? DistinctName(model, models) : model.name;
    names.push_back(name);
    const auto count = std::ranges::count(names, name);
    model.name = count > 1 ? fmt::format("{}#{}", name, count) : name;
  }
}

}  // namespace dxp::inline settings
