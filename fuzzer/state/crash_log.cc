
#include "fuzzer/state/crash_log.h"

#include "corpus/base/hash.h"
#include "corpus/base/text.h"
#include "fuzzer/state/workdir.h"

namespace dxp::state {
namespace {

constexpr int kVersion = 1;

// Each death costs a restart, and a hang costs the timeout twice as well. A seed is given up once
// its mutants have cost this much, which bounds the restarts of a campaign.
constexpr int kStrikes = 3;

// The limit that a failure is measured against: 0 for none, and null for the default.
Json LimitOf(const config::ProcessConfig& process, const std::string& failure) {
  if (failure == ToString(Failure::kTimeout)) return process.timeout;
  if (failure == ToString(Failure::kMemory) && process.rss_limit_mb) return *process.rss_limit_mb;
  return nullptr;
}

bool NoLooser(const Json& now, const Json& then) {
  return now == then || (now.is_number() && then.is_number() && now > 0 && now < then);
}

// Under other preprocessing or runtime options, the runtimes get another input.
std::string SettingsOf(const config::HarnessConfig& config) {
  Json settings = Json::array();
  for (const ModelSpec& model : config::SpecOf(config).models) {
    const Preprocessing& steps = model.preprocessing;
    settings.push_back(Json::array({model.options, steps.resize, steps.crop, steps.bgr,
                                    steps.scale.value_or(0), steps.mean, steps.std, steps.layout}));
    if (steps.filter)
      settings.push_back(Json::array({*steps.filter, steps.keeps_aspect, steps.crop_rounds_down}));
    for (const auto& [name, input] : model.fixed_inputs)
      settings.push_back(Json::array({name, input.values, input.shape}));
  }
  return Hex(Hash(ToLine(settings)));
}

uint64_t ReadHash(const Json& text) { return std::stoull(text.get<std::string>(), nullptr, 16); }

}  // namespace

config::SkipList ReadSkipList(const config::RunConfig& run, uint64_t models,
                              const Messages& messages) {
  config::SkipList skips;
  const std::string settings = SettingsOf(run.harness);
  std::map<uint64_t, int> strikes;
  const auto take = [&](const Json& line) {
    const std::string failure = line.at("failure");
    if (line.at("models") != Hex(models) || line.value("settings", settings) != settings ||
        !NoLooser(LimitOf(run.process, failure), line.at("limit")))
      return;
    if (line.at("input").is_null()) {
      skips.noise = true;
      return;
    }
    const uint64_t input = ReadHash(line.at("input"));
    const uint64_t seed = ReadHash(line.at("seed"));
    skips.inputs.insert(input);
    if (line.value("finding", true)) skips.findings.insert(input);
    strikes[seed] += failure == ToString(Failure::kTimeout) ? kStrikes : 1;
    if (input != seed && strikes[seed] >= kStrikes) skips.seeds.insert(seed);
  };
  for (const Path& file : Workdir(run.campaign.store.artifact_prefix).CrashLogs()) {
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
      messages.warning(
          fmt::format("{} has {}, left out.", file.string(), Count(damaged, "damaged line")));
  }
  return skips;
}

void LogCrash(const config::RunConfig& run, uint64_t models, Failure failure, const Input* input,
              bool finding) {
  const config::StoreConfig& store = run.campaign.store;
  if (store.read_only) return;
  const Path file = Workdir(store.artifact_prefix).CrashLog(store.shard.Suffix());
  const Json line = {{"version", kVersion},
                     {"models", Hex(models)},
                     {"settings", SettingsOf(run.harness)},
                     {"failure", ToString(failure)},
                     {"finding", finding},
                     {"limit", LimitOf(run.process, ToString(failure))},
                     {"input", input != nullptr ? Json(Hex(InputHash(*input))) : Json()},
                     {"seed", input != nullptr ? Json(Hex(input->origin.root->hash)) : Json()}};
  CreateFolder(file.parent_path());
  ReadLines(file, /*repair=*/true);
  AppendLine(file, ToLine(line));
}

}  // namespace dxp::state
