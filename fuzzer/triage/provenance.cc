#include "fuzzer/triage/provenance.h"

#include <fstream>

#include "corpus/hash.h"
#include "corpus/text.h"

namespace dxp {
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

Json Record(const ModelInfo& info) {
  const Preprocessing& steps = info.preprocessing;
  return {{"name", info.name},
          {"source", info.source},
          {"hash", Hex(info.hash)},
          {"runtime", info.runtime},
          {"options", info.options},
          {"probabilities", info.outputs == OutputKind::kProbabilities},
          {"preprocessing",
           {{"resize", steps.resize},
            {"crop", steps.crop},
            {"bgr", steps.bgr},
            {"scale", steps.scale.value_or(1)},
            {"mean", steps.mean},
            {"std", steps.std},
            {"channels_first", steps.layout == Layout::kChannelsFirst},
            {"shape", info.port.shape},
            {"type", info.port.type}}}};
}

Json Field(const Json& object, const std::string& key) {
  return object.is_object() ? object.value(key, Json()) : Json();
}

}  // namespace

Json Provenance(const Harness& harness) {
  Json models = Json::array();
  for (const auto& model : harness.models) models.push_back(Record(model->info()));
  const OracleSpec& spec = harness.oracle_spec;
  const std::string oracle = spec.name == "topk" ? fmt::format("top{}", spec.top_k) : spec.name;
  const float margin = harness.oracle->min_margin();
  // By way of text, so that the float 0.1 is not written as 0.10000000149.
  return {{"min_margin", std::isfinite(margin) ? Json::parse(fmt::to_string(margin)) : Json()},
          {"oracle", oracle},
          {"cpu", CpuFeatures()},
          {"models", models}};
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

std::vector<std::string> Changes(const Json& then, const Json& now) {
  std::vector<std::string> changes;
  const auto compare = [&](const std::string& what, const Json& was, const Json& is) {
    if (was == is) return;
    changes.push_back(fmt::format("{} changed from {} to {}", what, ToLine(was), ToLine(is)));
  };
  compare("the oracle", Field(then, "oracle"), now["oracle"]);
  compare("the least margin", Field(then, "min_margin"), now["min_margin"]);
  compare("the CPU features", Field(then, "cpu"), now["cpu"]);
  const Json models = Field(then, "models");
  if (!models.is_array() || models.size() != now["models"].size()) {
    changes.push_back("the models changed from " + ModelNames(then));
    return changes;
  }
  for (size_t i = 0; i < models.size(); ++i) {
    const Json& model = now["models"][i];
    const std::string of = " of " + model["name"].get<std::string>();
    for (const char* key : {"hash", "runtime", "options"}) {
      compare(fmt::format("the {}{}", key, of), Field(models[i], key), model[key]);
    }
    for (const auto& [key, value] : model["preprocessing"].items()) {
      compare(fmt::format("`{}`{}", key, of), Field(Field(models[i], "preprocessing"), key), value);
    }
  }
  return changes;
}

}  // namespace dxp
