#include "fuzzer/cli/commands.h"

#include <unistd.h>

#include "corpus/base/hash.h"
#include "corpus/base/text.h"
#include "fuzzer/cli/artifacts.h"
#include "fuzzer/cli/help.h"
#include "fuzzer/output/console.h"
#include "fuzzer/output/export.h"
#include "fuzzer/supervise/guarded_load.h"
#include "harnesses/demo/demo.h"
#include "harnesses/file/template.h"

namespace dxp::inline cli {
namespace {

// A missing first path is a corpus folder to create, unless it is plainly meant as a file.
bool IsFile(const Path& path) {
  if (Exists(path)) return !IsFolder(path);
  return state::RoleOf(path) == state::FileRole::kArtifact || HasInputExtension(path);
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
  const std::vector<state::Logged> logged = state::ReadLogs(state::Workdir(""));
  if (logged.empty()) return "";
  const auto is_logged = [](const ModelSpec& model, const Json& line) {
    if (line.value("options", Json()) != Json(model.options)) return false;
    return line.value("name", "") == model.name ||
           (IsFile(model.path) &&
            line.value("hash", "") == Hex(Hash(ReadFile(model.path, SIZE_MAX))));
  };
  const std::vector<ModelSpec> models = config::SpecOf(options).models;
  if (std::ranges::equal(models, logged[0].line.fields.value("models", Json()), is_logged))
    return "";
  std::string names;
  for (const ModelSpec& model : models) names += model.name + ToLine(model.options);
  const std::string prefix = Hex(Hash(names)).substr(0, 8) + '-';
  output::Say("INFO: findings.jsonl is for other models, so this run uses -artifact_prefix={}.",
              prefix);
  return prefix;
}

// The search gives the exit code, whatever triage then makes of its findings.
int SearchAndTriage(Options options) {
  if (WantsTriage(options) && options.dry())
    throw InputError("-runs=0 saves no findings to explain, report or export. Use -runs=1.");
  if (options.artifact_prefix.empty() && !options.dry())
    options.artifact_prefix = DefaultPrefix(options);
  CheckTriage(options);
  const std::optional<int> ended = supervise::ResumeAfterCrash(RunOf(options));
  const int code = ended ? *ended : Fuzz(options);
  if (!WantsTriage(options)) return code;
  options.paths.clear();
  options.verdicts_said = true;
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
  if (!options.demo.empty()) return SearchAndTriage(PrepareDemo(options));
  if (!options.init_harness.empty()) return InitHarness(options);
  if (options.inspect) return InspectModels(options);
  if (options.status) return ShowStatus(options);
  if (options.merge) return Merge(options);
  if (!options.mend.empty()) return Mend(options);
  if (!options.gate.empty()) return Gate(options);
  if (options.minimize_crash) return MinimizeArtifacts(options);
  if (WantsTriage(options) && NamesFindings(options)) return Triage(options);
  if (options.paths.empty() || !IsFile(options.paths[0])) return SearchAndTriage(options);
  if (const auto folder = std::ranges::find_if_not(options.paths, IsFile);
      folder != options.paths.end()) {
    throw InputError(
        "{} is a file to replay, but {} is not. To search, name the corpus folder first.",
        options.paths[0].string(), folder->string());
  }
  return Replay(options);
}

Options PrepareDemo(Options options) {
  if (!options.paths.empty() || !options.models.empty()) {
    throw InputError("-demo brings its own corpus and models. Name none.");
  }
  const Path folder = options.demo;
  const DemoFiles files = LayOutDemo(folder);
  options.models.assign(files.models.begin(), files.models.end());
  options.paths = {folder / "corpus", files.seeds};
  if (options.labels.empty() && options.seed_inputs.empty() && options.oracle.empty())
    options.labels = {folder / "labels.txt"};
  options.labelled = !options.labels.empty();
  if (options.artifact_prefix.empty()) options.artifact_prefix = folder / "findings" / "";
  if (options.runs < 0 && options.max_total_time == 0) options.max_total_time = 5;
  output::Say("INFO: the demo's models and seeds are in {}; README.txt there says what they are.",
              folder.string());
  return options;
}

void PrepareOutput(const Options& options, const std::string& flag, const Path& path) {
  std::vector<Path> inputs = {options.features, options.harness, options.preprocess,
                              options.gate_accept};
  for (const auto* names :
       {&options.seed_inputs, &options.profile, &options.models, &options.labels}) {
    for (const std::string& name : *names) {
      inputs.emplace_back(name);
      inputs.emplace_back(name.substr(0, name.rfind(':')));
    }
  }
  std::ranges::copy_if(options.paths, std::back_inserter(inputs),
                       [](const Path& one) { return state::Workdir(one / "").Logs().empty(); });
  for (const Path& input : inputs) {
    if (input.empty() || !IsWithin(path, input)) continue;
    throw InputError("-{}={} would write to {}, which this run reads. Name another place.", flag,
                     path.string(), input.string());
  }
  PrepareFolderOf(path);
  if (path.has_filename() && IsFolder(path))
    throw InputError("-{}={} is a folder, not a file.", flag, path.string());
}

void PrepareExport(const Options& options, const Space& space) {
  const Path path = options.export_path;
  if (path.empty()) return;
  PrepareOutput(options, "export", output::ExportsFolder(path, space) ? path / "" : path);
  output::CheckExportPath(path, space);
}

int InspectModels(const Options& options) {
  for (const Inspection& inspection :
       Inspect(config::SpecOf(options), config::SourcesOf(options), output::Console())) {
    fmt::print("{}\n", Describe(inspection));
  }
  return 0;
}

int InitHarness(const Options& options) {
  const Path file = options.init_harness;
  if (Exists(file)) {
    throw InputError("{} exists, and is left as it is. Name another file.", file.string());
  }
  const HarnessSpec spec = config::SpecOf(options);
  const std::vector<Inspection> models =
      Inspect(spec, config::SourcesOf(options), output::Console());
  CreateFolder(file.parent_path());
  WriteFile(file, HarnessTemplate(spec, models, std::filesystem::absolute(file).parent_path()));
  output::Say("Wrote {}. Edit it, and run: dxp-fuzz CORPUS SEEDS {}", file.string(),
              ShellWord("-harness=" + file.string()));
  return 0;
}

}  // namespace dxp::inline cli
