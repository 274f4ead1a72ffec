#include "harnesses/file/harness_file.h"

#include <fmt/ranges.h>

#include "corpus/base/files.h"
#include "corpus/base/text.h"
#include "harnesses/constraints.h"
#include "harnesses/domains/named_domain.h"
#include "harnesses/file/preprocess_config.h"
#include "harnesses/file/toml.h"
#include "harnesses/settings/harness_spec.h"

namespace dxp::inline harness_file {
namespace {

std::vector<std::string> SettingKeys() {
  return {"preprocess", "resize", "filter", "crop",        "channels", "layout", "scale",  "mean",
          "std",        "input",  "output", "output_kind", "layers",   "fixed",  "options"};
}

// A file that was written on Windows may have backslashes between folders.
Path Beside(const Path& file, std::string path) {
  if (!Exists(file.parent_path() / path)) std::ranges::replace(path, '\\', '/');
  return file.parent_path() / path;
}

void ReadPreprocessing(const TableReader& table, const Path& file, Preprocessing& steps) {
  if (const auto config = table.Text("preprocess"))
    ReadPreprocessConfig(Beside(file, *config), steps);
  if (const auto filter = table.Choice("filter", kFilterNames))
    steps.filter = static_cast<Filter>(*filter);
  if (table.Find("resize") != nullptr) steps.keeps_aspect = false;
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

void ReadSettings(const TableReader& table, const Path& file, ModelSpec& spec) {
  ReadPreprocessing(table, file, spec.preprocessing);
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

// Reads [defaults] and each [[model]] of a harness file.
void ReadModels(const TableReader& top, const Path& file, HarnessSpec& spec) {
  if (const auto defaults = top.Table("defaults", SettingKeys())) {
    ReadSettings(*defaults, file, spec.defaults);
  }
  if (top.Find("model") == nullptr) return;
  if (!top.Find("model")->is_array_of_tables()) top.Fail("model", "must be written [[model]]");
  std::vector<std::string> keys = SettingKeys();
  keys.insert(keys.begin(), {"path", "name"});
  for (const toml::node& node : *top.Find("model")->as_array()) {
    const TableReader table(*node.as_table(), file.string(), keys);
    ModelSpec& model = spec.models.emplace_back(spec.defaults);
    ReadSettings(table, file, model);
    model.name = table.Text("name").value_or("");
    const std::string path = table.Text("path").value_or("");
    if (path.empty()) table.Fail("path", "is missing from this [[model]]");
    SetSource(IsCommand(path) ? path : Beside(file, path).string(), model);
  }
}

constexpr int kVersion = 1;

std::vector<std::string> ReadClasses(const TableReader& top, const Path& file) {
  if (top.Find("classes") == nullptr || top.Find("classes")->is_array()) {
    return top.Texts("classes").value_or(std::vector<std::string>());
  }
  std::vector<std::string> names = Split(ReadText(Beside(file, *top.Text("classes"))), '\n');
  std::erase(names, "");
  return names;
}

OracleSpec ReadOracle(const TableReader& top) {
  OracleSpec oracle{.tolerance = top.Number("tolerance"), .confidence = top.Number("confidence")};
  if (oracle.confidence && !(*oracle.confidence > 0 && *oracle.confidence < 1))
    top.Fail("confidence", "must be between 0 and 1");
  if (const auto choice = top.Choice("oracle", OracleNames())) oracle.name = OracleNames()[*choice];
  oracle.chosen = top.Find("oracle") != nullptr;
  if (oracle.tolerance && *oracle.tolerance <= 0) top.Fail("tolerance", "must be above 0");
  const double k = top.Number("top_k").value_or(oracle.top_k);
  if (k < 1 || k > INT_MAX || k != std::floor(k))
    top.Fail("top_k", "must be a whole number above 0");
  oracle.top_k = static_cast<int>(k);
  return oracle;
}

void ReadInput(const TableReader& top, const Path& file, HarnessSpec& spec) {
  std::vector<std::string> bounds = ConstraintNames();
  std::ranges::copy(NamedBounds(), std::back_inserter(bounds));
  bounds.insert(bounds.end(), {"snr", "gain"});
  std::vector<std::string> keys = bounds;
  keys.insert(keys.begin(), {"kind", "features", "addable", "size", "range", "constraint",
                             "tokenizer", "synonyms", "sample_rate"});
  const std::optional<TableReader> table = top.Table("input", keys);
  if (!table) return;
  const std::vector<std::string> kinds = {"table", "set", "text", "sound"};
  if (const auto kind = table->Choice("kind", kinds)) spec.input.kind = kinds[*kind];
  if (const auto features = table->Text("features")) spec.input.features = Beside(file, *features);
  // What is no path is a name on the Hub.
  if (const auto name = table->Text("tokenizer"))
    spec.input.tokenizer = Exists(Beside(file, *name)) ? Beside(file, *name).string() : *name;
  if (const auto synonyms = table->Text("synonyms")) spec.input.synonyms = Beside(file, *synonyms);
  if (const auto rate = table->Number("sample_rate")) {
    if (*rate < 1 || *rate > INT_MAX) table->Fail("sample_rate", "must be above 0");
    spec.input.rate = static_cast<int>(*rate);
  }
  spec.input.addable = table->Texts("addable").value_or(spec.input.addable);
  spec.input.size = table->Size("size").value_or(Shape());
  if (const auto range = table->Numbers("range")) {
    if (range->size() != 2 || range->front() >= range->back()) {
      table->Fail("range", "must be [least, largest]");
    }
    spec.input.range = *range;
  }
  spec.constraints = table->Texts("constraint").value_or(spec.constraints);
  for (const std::string& name : bounds) {
    if (const auto bound = table->Number(name)) {
      if (*bound <= 0) table->Fail(name, "must be above 0");
      spec.bounds[name] = *bound;
    }
  }
}

}  // namespace

HarnessSpec ReadHarness(const std::string& name) {
  const char* preset = FindPreset(name);
  if (preset == nullptr && !Path(name).has_extension() && !Exists(name)) {
    throw InputError("-harness={} is neither a file nor a preset. The presets are {}.", name,
                     fmt::join(PresetNames(), ", "));
  }
  const std::string text = preset != nullptr ? preset : ReadText(name);
  if (Trim(text).empty()) throw InputError("{} is empty.", name);
  const toml::table table = ParseToml(text, name);
  const TableReader top(table, name,
                        {"version", "classes", "oracle", "tolerance", "confidence", "top_k",
                         "input", "defaults", "model"});
  if (top.Number("version").value_or(kVersion) != kVersion) {
    top.Fail("version", fmt::format("must be {}; a later one needs a later dxp-fuzz", kVersion));
  }
  HarnessSpec spec{.class_names = ReadClasses(top, name), .oracle = ReadOracle(top)};
  if (name == "imagenet") spec.usual_class_names = ImageNetClasses();
  ReadInput(top, name, spec);
  ReadModels(top, name, spec);
  return spec;
}

}  // namespace dxp::inline harness_file
