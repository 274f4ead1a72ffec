#include "fuzzer/commands/commands.h"

#include "corpus/base/error.h"
#include "corpus/formats/formats.h"
#include "corpus/base/hash.h"
#include "fuzzer/cli/flags.h"
#include "fuzzer/cli/manual.h"
#include "fuzzer/commands/artifacts.h"
#include "fuzzer/config/harness_config.h"
#include "fuzzer/process/guard.h"
#include "fuzzer/report/console.h"
#include "fuzzer/state/findings_log.h"

namespace dxp {
namespace {

// A missing first path is a corpus folder to create, unless it is plainly meant as a file.
bool IsFile(const Path& path) {
  std::error_code unknown;
  if (std::filesystem::exists(path, unknown)) return !std::filesystem::is_directory(path, unknown);
  return path.filename().string().starts_with("crash-") || HasInputExtension(path);
}

// Whether the arguments are what a campaign left, and not what one starts from.
bool NamesFindings(const Options& options) {
  if (options.paths.empty()) return options.seed_inputs.empty() && !options.artifact_prefix.empty();
  if (options.models.empty() && options.harness.empty()) return true;
  return std::ranges::all_of(options.paths, [&](const Path& path) {
    return IsFile(path) || (options.artifact_prefix.empty() && HoldsFindings(path));
  });
}

// The working folder may hold the findings of other models. These then get a prefix of their own.
std::string DefaultPrefix(const Options& options) {
  const std::vector<Logged> logged = ReadLogs("");
  if (logged.empty()) return "";
  const auto is_logged = [](const ModelSpec& model, const Json& line) {
    if (line.value("options", Json()) != Json(model.options)) return false;
    return line.value("name", "") == model.name ||
           (IsFile(model.path) &&
            line.value("hash", "") == Hex(Hash(ReadFile(model.path, SIZE_MAX))));
  };
  const std::vector<ModelSpec> models = SpecOf(options).models;
  if (std::ranges::equal(models, logged[0].line.fields.value("models", Json()), is_logged))
    return "";
  std::string names;
  for (const ModelSpec& model : models) names += model.name + ToLine(model.options);
  const std::string prefix = Hex(Hash(names)).substr(0, 8) + '-';
  Say("INFO: findings.jsonl is for other models, so this run uses -artifact_prefix={}.", prefix);
  return prefix;
}

// The search gives the exit code, whatever triage then makes of its findings.
int Search(Options options) {
  if (WantsTriage(options) && options.dry())
    throw InputError("-runs=0 saves no findings to explain, report or export. Use -runs=1.");
  if (options.artifact_prefix.empty() && !options.dry())
    options.artifact_prefix = DefaultPrefix(options);
  CheckTriage(options);
  const std::optional<int> ended = ResumeAfterDeath(options);
  const bool supervised = options.fork > 0 || options.jobs > 0;
  const int code = ended ? *ended : (supervised ? Supervise : Fuzz)(options);
  if (!WantsTriage(options)) return code;
  options.paths.clear();
  Triage(options);
  return code;
}

}  // namespace

bool WantsTriage(const Options& options) {
  return options.explain || !options.report.empty() || !options.export_path.empty();
}

int RunCommand(const Options& options) {
  if (options.help || options.version) {
    fmt::print("{}", options.help ? Help() : Version() + '\n');
    return 0;
  }
  if (options.man_page || !options.completion.empty()) {
    fmt::print("{}", options.man_page ? ManPage() : Completion(options.completion));
    return 0;
  }
  if (!options.demo.empty()) return Search(PrepareDemo(options));
  if (!options.init_harness.empty()) return InitHarness(options);
  if (options.inspect) return InspectModels(options);
  if (options.status) return ShowStatus(options);
  if (options.merge) return Merge(options);
  if (!options.gate.empty()) return Gate(options);
  if (options.minimize_crash) return MinimizeArtifacts(options);
  if (WantsTriage(options) && NamesFindings(options)) return Triage(options);
  if (options.paths.empty() || !IsFile(options.paths[0])) return Search(options);
  if (const auto folder = std::ranges::find_if_not(options.paths, IsFile);
      folder != options.paths.end()) {
    throw InputError(
        "{} is a file to replay, but {} is not. To search, name the corpus folder first.",
        options.paths[0].string(), folder->string());
  }
  return Replay(options);
}

}  // namespace dxp
