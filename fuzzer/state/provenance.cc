
#include "fuzzer/state/provenance.h"

#include <fstream>

#include "corpus/base/hash.h"
#include "corpus/base/text.h"
#include "fuzzer/state/relative_paths.h"

namespace dxp::state {
namespace {

// The features by which runtimes choose their kernels, as Linux names them on x86 and Arm.
constexpr std::string_view kFeatures[] = {
    "sse4_1",        "avx",      "avx2",     "fma",         "f16c",        "avx_vnni",
    "avx_vnni_int8", "avx512f",  "avx512bw", "avx512_vnni", "avx512_bf16", "avx512_fp16",
    "amx_int8",      "amx_bf16", "asimd",    "asimddp",     "asimdhp",     "i8mm",
    "bf16",          "sve",      "sve2",     "sme"};

std::vector<std::string> CpuFeatures() {
  std::ifstream file("/proc/cpuinfo");
  std::string line;
  while (std::getline(file, line) && !line.starts_with("flags") && !line.starts_with("Features")) {
  }
  const std::vector<std::string> present = Split(line, ' ');
  std::vector<std::string> features;
  for (const std::string_view feature : kFeatures) {
    if (std::ranges::count(present, feature) > 0) features.emplace_back(feature);
  }
  return features;
}

Json Record(const ModelInfo& info, const ModelSpec& spec, bool varies) {
  const Preprocessing& steps = info.preprocessing;
  Json fixed = Json::object();
  for (const auto& [name, input] : spec.fixed_inputs)
    fixed[name] = Hex(Hash(ToLine(Json::array({input.values, input.shape}))));
  const bool quantised = info.port.scale && !steps.unrounded;
  Json record = {{"name", info.name},
                 {"source", StoredSource(info.source)},
                 {"hash", Hex(info.hash)},
                 {"runtime", info.runtime},
                 {"options", info.options},
                 {"output", spec.output},
                 {"probabilities", info.outputs == OutputKind::kProbabilities},
                 {"preprocessing",
                  {{"resize", steps.resize},
                   {"crop", steps.crop},
                   {"rounded", !steps.unrounded},
                   {"bgr", steps.bgr},
                   {"scale", steps.scale.value_or(1)},
                   {"mean", steps.mean},
                   {"std", steps.std},
                   {"quantization",
                    quantised ? Json::array({*info.port.scale, info.port.zero_point}) : Json()},
                   {"fixed_inputs", fixed},
                   {"channels_first", steps.layout == Layout::kChannelsFirst},
                   {"shape", varies ? Shape() : info.port.shape},
                   {"type", info.port.type}}}};
  // These are left out where they are not used, since stored hashes cover the object.
  Json& stored = record["preprocessing"];
  if (steps.filter) stored["filter"] = kFilterNames[static_cast<size_t>(*steps.filter)];
  if (steps.normalizes) stored["normalizes"] = true;
  if (steps.keeps_aspect) stored["keeps_aspect"] = true;
  if (steps.crop_rounds_down) stored["crop_rounds_down"] = true;
  return record;
}

Json Field(const Json& object, const std::string& key) {
  return object.is_object() ? object.value(key, Json()) : Json();
}

void Compare(const std::string& what, const Json& was, const Json& is,
             std::vector<std::string>& changes) {
  if (was == is) return;
  changes.push_back(fmt::format("{} changed from {} to {}", what, ToLine(was), ToLine(is)));
}

std::string Of(const Json& model) { return " of " + model["name"].get<std::string>(); }

}  // namespace

Json Provenance(const Harness& harness) {
  Json models = Json::array();
  for (size_t i = 0; i < harness.models.size(); ++i)
    models.push_back(
        Record(harness.models[i]->info(), harness.consumers[i].spec, harness.space.varies));
  const OracleSpec& spec = harness.oracle_spec;
  const std::string oracle = spec.name == "topk" ? fmt::format("top{}", spec.top_k) : spec.name;
  const float margin = harness.oracle->min_margin();
  // By way of text, so that the float 0.1 is not written as 0.10000000149.
  Json provenance = {
      {"min_margin", std::isfinite(margin) ? Json::parse(fmt::to_string(margin)) : Json()},
      {"oracle", oracle},
      {"cpu", CpuFeatures()},
      {"models", models}};
  if (spec.confidence) provenance["confidence"] = *spec.confidence;
  if (spec.name == "boxes" && spec.tolerance) provenance["tolerance"] = *spec.tolerance;
  return provenance;
}

bool SameModels(const Json& then, const Json& now) {
  return std::ranges::equal(Field(then, "models"), now["models"], [](const Json& a, const Json& b) {
    return Field(a, "hash") == b["hash"] && Field(a, "options") == b["options"];
  });
}

std::string ModelNames(const Json& provenance) {
  std::vector<std::string> names;
  for (const Json& model : Field(provenance, "models")) {
    const Json name = Field(model, "name");
    names.push_back(name.is_string() ? name.get<std::string>() : "?");
  }
  return fmt::to_string(fmt::join(names, ", "));
}

bool IsUnrounded(const Json& model) {
  return Field(Field(model, "preprocessing"), "rounded") != true;
}

std::vector<std::string> SettingChanges(const Json& then, const Json& now) {
  std::vector<std::string> changes;
  Compare("the output" + Of(now), Field(then, "output"), now["output"], changes);
  Compare("`probabilities`" + Of(now), Field(then, "probabilities"), now["probabilities"], changes);
  const Json before = Field(then, "preprocessing");
  const Json& steps = now["preprocessing"];
  Json keys = steps;
  for (const char* key : {"filter", "keeps_aspect", "crop_rounds_down", "normalizes"})
    keys[key] = Field(steps, key);
  for (const auto& [key, value] : keys.items()) {
    // A line from before the rounding does not say what the other inputs were.
    if (key == "rounded" || (key == "fixed_inputs" && !before.contains(key))) continue;
    Compare(fmt::format("`{}`{}", key, Of(now)), Field(before, key), value, changes);
  }
  const bool resizes = !steps["resize"].empty() || !steps["crop"].empty();
  if (resizes && IsUnrounded(then) != IsUnrounded(now))
    changes.push_back(fmt::format("the rounding in the resize and crop{} changed", Of(now)));
  return changes;
}

std::vector<std::string> RuleChanges(const Json& then, const Json& now) {
  std::vector<std::string> changes;
  Compare("the oracle", Field(then, "oracle"), now["oracle"], changes);
  Compare("the least margin", Field(then, "min_margin"), now["min_margin"], changes);
  for (const std::string key : {"confidence", "tolerance"})
    Compare("the " + key, Field(then, key), Field(now, key), changes);
  const Json models = Field(then, "models");
  if (!models.is_array() || models.size() != now["models"].size()) {
    changes.push_back("the models changed from " + ModelNames(then));
    return changes;
  }
  for (size_t i = 0; i < models.size(); ++i)
    std::ranges::move(SettingChanges(models[i], now["models"][i]), std::back_inserter(changes));
  return changes;
}

std::string RuleHash(const Json& provenance) {
  Json rule = Json::array({provenance["oracle"], provenance["min_margin"]});
  for (const Json& model : provenance["models"]) {
    for (const char* key : {"output", "probabilities", "preprocessing"}) rule.push_back(model[key]);
  }
  for (const char* key : {"confidence", "tolerance"}) {
    if (provenance.contains(key)) rule.push_back(provenance[key]);
  }
  return Hex(Hash(ToLine(rule)));
}

std::vector<std::string> Changes(const Json& then, const Json& now) {
  std::vector<std::string> changes = RuleChanges(then, now);
  Compare("the CPU features", Field(then, "cpu"), now["cpu"], changes);
  const Json models = Field(then, "models");
  if (!models.is_array() || models.size() != now["models"].size()) return changes;
  for (size_t i = 0; i < models.size(); ++i) {
    const Json& model = now["models"][i];
    for (const char* key : {"hash", "runtime", "options"})
      Compare(fmt::format("the {}{}", key, Of(model)), Field(models[i], key), model[key], changes);
  }
  return changes;
}

}  // namespace dxp::state
