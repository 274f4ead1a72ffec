#include "harnesses/file/model_settings.h"

namespace dxp {
namespace {

std::vector<std::string> SettingKeys() {
  return {"resize", "crop",   "channels",    "layout", "scale", "mean",   "std",
          "input",  "output", "output_kind", "layers", "fixed", "options"};
}

void ReadPreprocessing(const TableReader& table, Preprocessing& steps) {
  steps.resize = table.Size("resize").value_or(steps.resize);
  steps.crop = table.Size("crop").value_or(steps.crop);
  if (const auto order = table.Choice("channels", {"rgb", "bgr"})) steps.bgr = *order == 1;
  if (const auto layout = table.Choice("layout", {"auto", "nchw", "nhwc"})) {
    steps.layout = static_cast<Layout>(*layout);
  }
  if (const auto scale = table.Number("scale")) steps.scale = scale;
  steps.mean = table.Numbers("mean").value_or(steps.mean);
  steps.std = table.Numbers("std").value_or(steps.std);
  if (steps.scale == 0) table.Fail("scale", "must not be 0");
  if (std::ranges::count(steps.std, 0) > 0) table.Fail("std", "must not be 0");
}

// Returns false if the nested lists are ragged or hold something other than numbers.
bool Flatten(const toml::node& node, size_t depth, FixedInput& input) {
  const toml::array* list = node.as_array();
  if (list == nullptr) {
    input.values.push_back(node.is_boolean() ? node.value_or(0) : node.value_or(0.0));
    return depth == input.shape.size() && (node.is_number() || node.is_boolean());
  }
  if (input.values.empty() && depth == input.shape.size()) input.shape.push_back(list->size());
  return depth < input.shape.size() && input.shape[depth] == list->size() &&
         std::ranges::all_of(
             *list, [&](const auto& item) { return Flatten(item, depth + 1, input); });
}

// TOML reads the key `session.x` as a table with one key.
void ReadOptions(const TableReader& table, const std::string& prefix, ModelSpec& spec) {
  for (const auto& [name, value] : table.table()) {
    const std::string key(name.str());
    if (value.is_table()) {
      ReadOptions(*table.Table(key, {}), prefix + key + ".", spec);
    } else {
      spec.options[prefix + key] =
          value.is_boolean() ? std::to_string(value.value_or(0)) : *table.Text(key);
    }
  }
}

void ReadSettings(const TableReader& table, ModelSpec& spec) {
  ReadPreprocessing(table, spec.preprocessing);
  spec.input = table.Text("input").value_or(spec.input);
  spec.output = table.Text("output").value_or(spec.output);
  if (const auto kind = table.Choice("output_kind", {"auto", "logits", "probabilities"})) {
    spec.output_kind = static_cast<OutputKind>(*kind);
  }
  spec.layers = table.Texts("layers").value_or(spec.layers);
  if (const auto options = table.Table("options", {})) ReadOptions(*options, "", spec);
  const std::optional<TableReader> fixed = table.Table("fixed", {});
  if (!fixed) return;
  for (const auto& [name, value] : fixed->table()) {
    const std::string key(name.str());
    spec.fixed_inputs.erase(key);
    if (!Flatten(value, 0, spec.fixed_inputs[key])) {
      fixed->Fail(key, "must be a number, or lists of numbers of equal lengths");
    }
  }
}

}  // namespace

Path Beside(const Path& file, std::string path) {
  std::error_code unknown;
  if (!std::filesystem::exists(file.parent_path() / path, unknown))
    std::ranges::replace(path, '\\', '/');
  return file.parent_path() / path;
}

void ReadModels(const TableReader& top, const Path& file, HarnessSpec& spec) {
  if (const auto defaults = top.Table("defaults", SettingKeys())) {
    ReadSettings(*defaults, spec.defaults);
  }
  if (top.Find("model") == nullptr) return;
  if (!top.Find("model")->is_array_of_tables()) top.Fail("model", "must be written [[model]]");
  std::vector<std::string> keys = SettingKeys();
  keys.insert(keys.begin(), {"path", "name"});
  for (const toml::node& node : *top.Find("model")->as_array()) {
    const TableReader table(*node.as_table(), file.string(), keys);
    ModelSpec& model = spec.models.emplace_back(spec.defaults);
    ReadSettings(table, model);
    model.name = table.Text("name").value_or("");
    const std::string path = table.Text("path").value_or("");
    if (path.empty()) table.Fail("path", "is missing from this [[model]]");
    SetSource(IsCommand(path) ? path : Beside(file, path).string(), model);
  }
}

}  // namespace dxp
