#include "harnesses/file/harness_file.h"

#include <fmt/ranges.h>

#include "corpus/text.h"
#include "harnesses/domains/named_domain.h"
#include "harnesses/file/model_settings.h"

namespace dxp {
namespace {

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
  OracleSpec oracle{.tolerance = top.Number("tolerance")};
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
  std::vector<std::string> keys = bounds;
  keys.insert(keys.begin(), {"kind", "features", "addable", "size", "range", "constraint"});
  const std::optional<TableReader> table = top.Table("input", keys);
  if (!table) return;
  const std::vector<std::string> kinds = {"table", "set"};
  if (const auto kind = table->Choice("kind", kinds)) spec.input.kind = kinds[*kind];
  if (const auto features = table->Text("features")) spec.input.features = Beside(file, *features);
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
  std::error_code unknown;
  if (preset == nullptr && !Path(name).has_extension() && !std::filesystem::exists(name, unknown)) {
    throw InputError("-harness={} is neither a file nor a preset. The presets are {}.", name,
                     fmt::join(PresetNames(), ", "));
  }
  const std::string text = preset != nullptr ? preset : ReadText(name);
  if (Trim(text).empty()) throw InputError("{} is empty.", name);
  const toml::table table = ParseToml(text, name);
  const TableReader top(
      table, name,
      {"version", "classes", "oracle", "tolerance", "top_k", "input", "defaults", "model"});
  if (top.Number("version").value_or(kVersion) != kVersion) {
    top.Fail("version", fmt::format("must be {}; a later one needs a later dxp-fuzz", kVersion));
  }
  HarnessSpec spec{.class_names = ReadClasses(top, name), .oracle = ReadOracle(top)};
  ReadInput(top, name, spec);
  ReadModels(top, name, spec);
  return spec;
}

}  // namespace dxp
