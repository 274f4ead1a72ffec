#include "fuzzer/process/hazards.h"

#include "corpus/base/hash.h"
#include "corpus/base/json.h"
#include "corpus/base/shared_files.h"
#include "corpus/base/text.h"
#include "fuzzer/commands/setup.h"
#include "fuzzer/report/console.h"

namespace dxp {
namespace {

constexpr int kVersion = 1;

// Each death costs a restart, and a hang costs the timeout twice as well. A seed is given up once
// its mutants have cost this much, which bounds the restarts of a campaign.
constexpr int kStrikes = 3;

Path FileOf(const Options& options, const std::string& suffix) {
  return options.artifact_prefix + ".hazards" + suffix + ".jsonl";
}

// The limit that a failure is measured against: 0 for none, and null for the default.
Json LimitOf(const Options& options, const std::string& failure) {
  if (failure == ToString(Failure::kTimeout)) return options.timeout;
  if (failure == ToString(Failure::kMemory) && options.rss_limit_given) return options.rss_limit_mb;
  return nullptr;
}

bool NoLooser(const Json& now, const Json& then) {
  return now == then || (now.is_number() && then.is_number() && now > 0 && now < then);
}

// Under other preprocessing or runtime options, the runtimes get another input.
std::string SettingsOf(const Options& options) {
  Json settings = Json::array();
  for (const ModelSpec& model : SpecOf(options).models) {
    const Preprocessing& steps = model.preprocessing;
    settings.push_back(Json::array({model.options, steps.resize, steps.crop, steps.bgr,
                                    steps.scale.value_or(0), steps.mean, steps.std, steps.layout}));
    for (const auto& [name, input] : model.fixed_inputs)
      settings.push_back(Json::array({name, input.values, input.shape}));
  }
  return Hex(Hash(ToLine(settings)));
}

uint64_t ReadHash(const Json& text) { return std::stoull(text.get<std::string>(), nullptr, 16); }

}  // namespace

uint64_t HazardHash(const Input& input) {
  const Root& root = *input.origin.root;
  return input.values == root.values ? root.hash : Hash(input.values);
}

std::vector<Input> WithSeed(const Input& input) {
  const RootPtr& root = input.origin.root;
  return {{root->values, {root}}, input};
}

Hazards ReadHazards(const Options& options, uint64_t models) {
  Hazards hazards;
  const std::string settings = SettingsOf(options);
  std::map<uint64_t, int> strikes;
  const auto take = [&](const Json& line) {
    const std::string failure = line.at("failure");
    if (line.at("models") != Hex(models) || line.value("settings", settings) != settings ||
        !NoLooser(LimitOf(options, failure), line.at("limit")))
      return;
    if (line.at("input").is_null()) {
      hazards.noise = true;
      return;
    }
    const uint64_t input = ReadHash(line.at("input"));
    const uint64_t seed = ReadHash(line.at("seed"));
    hazards.perils.inputs.insert(input);
    if (line.value("finding", true)) hazards.perils.findings.insert(input);
    strikes[seed] += failure == ToString(Failure::kTimeout) ? kStrikes : 1;
    if (input != seed && strikes[seed] >= kStrikes) hazards.perils.seeds.insert(seed);
  };
  for (const Path& file : FilesOfShards(options.artifact_prefix + ".hazards", ".jsonl")) {
    size_t damaged = 0;
    for (const std::string& text : ReadLines(file, /*repair=*/false)) {
      const Json line = Json::parse(text, nullptr, /*allow_exceptions=*/false);
      if (line.contains("version") && line["version"] > kVersion)
        throw InputError("{} is of a later version. Use a later dxp-fuzz.", file.string());
      try {
        if (!Trim(text).empty()) take(line);
      } catch (const std::exception&) {
        ++damaged;
      }
    }
    if (damaged > 0)
      Say("WARNING: {} has {}, left out.", file.string(), Count(damaged, "damaged line"));
  }
  return hazards;
}

void AddHazard(const Options& options, uint64_t models, Failure failure, const Input* input,
               bool finding) {
  if (options.dry()) return;
  const Path file = FileOf(options, options.shard.Suffix());
  const Json line = {{"version", kVersion},
                     {"models", Hex(models)},
                     {"settings", SettingsOf(options)},
                     {"failure", ToString(failure)},
                     {"finding", finding},
                     {"limit", LimitOf(options, ToString(failure))},
                     {"input", input != nullptr ? Json(Hex(HazardHash(*input))) : Json()},
                     {"seed", input != nullptr ? Json(Hex(input->origin.root->hash)) : Json()}};
  CreateFolder(file.parent_path());
  ReadLines(file, /*repair=*/true);
  AppendLine(file, ToLine(line));
}

void PrintHazards(const Options& options, const Hazards& hazards) {
  const Watch::Perils& perils = hazards.perils;
  if (perils.inputs.empty()) return;
  Say("INFO: the run leaves out {} that ended a process{}. To try again, delete {}.",
      Count(perils.inputs.size(), "input"),
      perils.seeds.empty() ? ""
                           : fmt::format(", and searches {} near them no further",
                                         Count(perils.seeds.size(), "seed")),
      FileOf(options, "*").string());
}

}  // namespace dxp
