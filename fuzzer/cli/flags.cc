
#include "fuzzer/cli/flags.h"

#include "corpus/base/text.h"
#include "fuzzer/cli/flag_values.h"
#include "fuzzer/cli/help.h"
#include "harnesses/constraints.h"
#include "harnesses/file/harness_file.h"
#include "mutators/strategy.h"

namespace dxp::inline cli {
namespace {

// What the tables of flags are made of.

using Setter = decltype(Flag::set);

template <typename Field, typename Part, typename Read>
Setter Set(Field Part::* field, Read read) {
  return [=](const std::string& text, Options& options) { options.*field = read(text); };
}

template <typename T, typename Part>
Setter Whole(T Part::* field, std::type_identity_t<T> least = 0,
             std::type_identity_t<T> most = std::numeric_limits<T>::max()) {
  return Set(field, [=](const std::string& text) { return ReadWhole<T>(text, least, most); });
}

template <typename Part>
Setter Amount(double Part::* field, double most = INFINITY) {
  return Set(field, [=](const std::string& text) { return ReadNumber(text, 0, most); });
}

config::Shard ReadShard(const std::string& text) {
  constexpr size_t kMostShards = 100'000;
  const std::vector<std::string> parts = Split(text, '/');
  try {
    if (parts.size() == 2) {
      const auto count = ReadWhole<size_t>(parts[1], 1, kMostShards);
      return {ReadWhole<size_t>(parts[0], 0, count - 1), count};
    }
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): one message serves all mistakes.
  }
  throw InputError("must be I/N, with I from 0 to N-1: the shards of four are 0/4 to 3/4.");
}

Flag Bound(const std::string& name, const std::string& help) {
  return {name, "N", help, [name](const std::string& text, Options& options) {
            options.bounds[name] = ReadPositive(text);
          }};
}

std::vector<double> ReadDivisors(const std::string& text) {
  std::vector<double> numbers = ReadNumbers(text);
  if (std::ranges::count(numbers, 0) > 0) throw InputError("must not be 0.");
  return numbers;
}

std::vector<double> ReadRange(const std::string& text) {
  std::vector<double> range = ReadNumbers(text);
  if (range.size() != 2 || range[0] >= range[1]) throw InputError("must be LOW,HIGH.");
  return range;
}

// As in libFuzzer, @FILE stands for the list that FILE holds.
std::vector<std::string> ReadSeedInputs(const std::string& text) {
  if (!text.starts_with('@')) return ReadWords(text);
  std::string list = ReadText(ReadWord(text.substr(1)));
  std::ranges::replace(list, '\n', ',');
  return ReadWords(list);
}

void SetCriteria(const std::string& text, Options& options) {
  std::vector<std::string> names;
  for (const CriterionType& type : CriterionTypes()) names.emplace_back(type.name);
  names.insert(names.end(), {"ann", "none"});
  std::vector<std::string> chosen = ReadChoices(text, names);
  if (std::erase(chosen, "none") > 0 && !chosen.empty()) {
    throw InputError("cannot join none with a criterion.");
  }
  options.ann = std::erase(chosen, "ann") > 0;
  options.criteria = chosen;
  options.coverage_given = true;
}

std::vector<std::string> AllConstraints() {
  std::vector<std::string> names = ConstraintNames();
  std::ranges::copy(NamedConstraints(), std::back_inserter(names));
  return names;
}

std::vector<Flag> ModelFlags() {
  return {
      {"models", "A,B",
       "The models to compare, with the reference first: .onnx, .pt2, TorchScript, .tflite, or "
       "cmd:PROGRAM "
       "for any other runtime. Options follow a colon, as in a.onnx:runtime=openvino or "
       "a.onnx:opt=none.",
       Set(&Options::models, ReadWords)},
      {"harness", "NAME|FILE",
       fmt::format("A preset ({}), or a TOML file with settings for each model. Flags override it. "
                   "Without it, the settings are inferred and printed.",
                   fmt::join(PresetNames(), ", ")),
       Set(&Options::harness, ReadWord)},
      {"preprocess", "FILE",
       "Resize, crop and normalise images as this config.json of timm or preprocessor_config.json "
       "of Hugging Face says. It may be their folder.",
       Set(&Options::preprocess, ReadWord)},
      {"scale", "F", "Each model sees (value * scale - mean) / std. Images default to 1/255.",
       [](const std::string& text, Options& options) {
         options.scale = ReadNumber(text);
         if (options.scale == 0) throw InputError("must not be 0.");
       }},
      {"mean", "F[,F,F]",
       "The mean that preprocessing subtracts: one number, or one for each channel.",
       Set(&Options::mean, ReadNumbers)},
      {"std", "F[,F,F]", "The deviation that it then divides by, likewise.",
       Set(&Options::std, ReadDivisors)},
  };
}

std::vector<Flag> InputFlags() {
  std::vector<Flag> flags = {
      {"seed_inputs", "F[,F]",
       "Data sets of seeds, the real inputs that the search starts from: IDX, NPY, NPZ or CSV, "
       "gzipped or not. @FILE reads the list from a file.",
       Set(&Options::seed_inputs, ReadSeedInputs)},
      {"max_seeds", "N", "Use only N seeds: the first, from each folder in turn.",
       Whole(&Options::max_seeds)},
      {"features", "FILE",
       "For a table, its columns and their rules. For sets, one feature's name a line.",
       Set(&Options::features, ReadWord)},
      {"tokenizer", "FOLDER|NAME",
       "For texts, or the letters of a speech model: a Hugging Face tokenizer, in a folder or by "
       "its name on the Hub.",
       Set(&Options::tokenizer, ReadWord)},
      {"synonyms", "FILE", "For texts: words that may replace each other, a group on each line.",
       Set(&Options::synonyms, ReadWord)},
      {"sample_rate", "HZ",
       "The rate that sounds are resampled to. The default is that of a preprocessor_config.json "
       "beside the first model, or 16000.",
       Whole(&Options::sample_rate, 1)},
      {"range", "LOW,HIGH",
       "The values that a tensor may hold. The default is the seeds' own range.",
       Set(&Options::range, ReadRange)},
      {"constraint", "linf",
       fmt::format(
           "The valid changes, one or more of {}. Each is measured from the untouched seed.",
           fmt::join(AllConstraints(), ", ")),
       Set(&Options::constraints,
           [](const std::string& text) { return ReadChoices(text, AllConstraints()); })},
      Bound("linf",
            "How far each value may move, in the input's own units. The default is 16 for grey "
            "images, 8 for colour, and 1/32 of a tensor's range."),
      Bound("light", "How far the brightness may move. The default is 64."),
      Bound("occl", "The side of the one square that may be painted over, in pixels."),
      Bound("blackout", "The side of the squares, up to three, that may be darkened, in pixels."),
      Bound("tokens",
            "How many token ids may be swapped for others that the seeds use. The default is 3, "
            "and a model that looks its input up in a table gets this constraint by default."),
      Bound("max_added", "How many features may be added to a set. The default is 20."),
      Bound("max_change",
            "How far a table's cell may move, in standard deviations of its column. The default "
            "is 2."),
      Bound("max_total_change",
            "How far all cells of a row may move together, in standard deviations. A changed "
            "category counts as 1. The default is no bound."),
      Bound("max_columns",
            "How many cells of a row may change. The default is 3, or a tenth of a wide table's."),
      Bound("max_edits", "How many words, marks or spaces of a text may change. The default is 3."),
      Bound("snr",
            "How many decibels the noise in a sound stays below its signal. The default is 30."),
      Bound("gain", "By how many decibels a sound may get louder or quieter. The default is 6."),
      Bound("natural",
            "How strong changes of camera, light and weather may be, in percent. The default is "
            "100, and the most is 250."),
  };
  for (const std::string& name : ConstraintNames()) {
    if (std::ranges::count(flags, name, &Flag::name) == 0)
      flags.push_back(Bound(name, "The bound of that constraint."));
  }
  return flags;
}

std::vector<Flag> SearchFlags() {
  return {
      {"strategy", "auto", fmt::format("One of {}.", fmt::join(StrategyNames(), ", ")),
       Set(&Options::strategy,
           [](const std::string& text) { return ReadChoice(text, StrategyNames()); })},
      {"coverage", "nc,kmnc,snac",
       "What decides which inputs the corpus keeps: any of nc, kmnc, snac, nbc, tknc and ann, or "
       "none.",
       SetCriteria},
      {"neurons", "channels", "What a neuron of a feature map is: one of channels, positions.",
       Set(&Options::neurons,
           [](const std::string& text) { return ReadChoice(text, {"channels", "positions"}); })},
      {"nc_threshold", "0.5",
       "For nc: the level, with its layer scaled to 0..1, above which a neuron is covered.",
       Amount(&Options::nc_threshold, 1)},
      {"kmnc_k", "100", "For kmnc: the number of sections in a neuron's range.",
       Whole(&Options::kmnc_k, 1, 100'000)},
      {"tknc_k", "3", "For tknc: how many of a layer's largest neurons an input covers.",
       Whole(&Options::tknc_k, 1)},
      {"ann_threshold", "1", "For ann: how far a model's scores must lie from all kept ones.",
       Set(&Options::ann_threshold, ReadPositive)},
      {"profile", "PATH",
       "The data that gives each neuron's range, best the training set. The default is the seeds.",
       Set(&Options::profile, ReadWords)},
      {"max_corpus_mb", "256", "The most that the kept inputs may take on disk.",
       Whole(&Options::max_corpus_mb, 1, 1 << 24)},
      {"seed", "N",
       "The random seed; 0 picks one. The same -seed, -runs and -threads give the same files.",
       Whole(&Options::seed)},
      {"threads", "N", "Workers. The default is one for each core.",
       Whole(&Options::threads, 0, 1024)},
      {"batch", "N", "Inputs in one pass of a model. The default suits the models' size.",
       Whole(&Options::batch, 0, 4096)},
      {"device", "auto", "Where gradients are computed: auto, cpu, cuda or cuda:N.",
       Set(&Options::device, ReadWord)},
  };
}

std::vector<Flag> FindingFlags() {
  return {
      {"artifact_prefix", "PREFIX",
       "Findings go to PREFIXcrash-HASH.EXT and PREFIXfindings.jsonl. End it with / for a folder.",
       Set(&Options::artifact_prefix,
           [](const std::string& text) { return text.empty() ? text : ReadWord(text); })},
      {"exact_artifact_path", "FILE", "Write the first finding to FILE, and stop.",
       Set(&Options::exact_artifact_path, ReadWord)},
      {"oracle", "top1",
       fmt::format(
           "What is a finding: one of {}. The choices label, fairness and nan need only one model.",
           fmt::join(OracleNames(), ", ")),
       Set(&Options::oracle,
           [](const std::string& text) { return ReadChoice(text, OracleNames()); })},
      {"tolerance", "F",
       "How far apart outputs may lie. The default is 0.1 for regression and relative, 0.2 for "
       "steering, and 0.05 for cosine. It is 1 less the IoU for boxes (0.5) and mask (0.25).",
       Set(&Options::tolerance, ReadPositive)},
      {"confidence", "P",
       "For boxes and mask: the probability from which a box or a pixel counts. The default is "
       "0.5.",
       Set(&Options::confidence, ReadPositive)},
      {"top_k", "5",
       "For topk: among how many best classes each model may place the other's label.",
       Whole(&Options::top_k, 1)},
      {"min_margin", "0.1",
       "By how much, in log-probability, each of two models must prefer its own label. Less is a "
       "tie.",
       Amount(&Options::min_margin)},
      {"max_per_bucket", "20",
       "Files for each pattern of labels; 0 is no cap. Counting goes on past it.",
       Whole(&Options::max_per_bucket)},
      {"max_artifacts", "1000",
       "Files in all; 0 is no cap, and the default with -max_per_bucket=0.",
       Set(&Options::max_artifacts,
           [](const std::string& text) { return ReadWhole<size_t>(text, 0, SIZE_MAX); })},
      {"max_changed", "5%", "A twin is lossy if more of the untouched seeds change their answer.",
       Set(&Options::max_changed, ReadPercent)},
      {"fail_on", "verdict",
       "What fails the run: a verdict of lossy, faulty or different, or with `disagreement` also "
       "any "
       "finding that holds, such as a label that a healthy twin's rounding flips.",
       Set(&Options::fail_on,
           [](const std::string& text) { return ReadChoice(text, {"verdict", "disagreement"}); })},
      {"error_exitcode", "77", "The exit code when the run fails.",
       Whole(&Options::error_exitcode, 0, 255)},
  };
}

std::vector<Flag> OtherFlags() {
  return {
      {"print_final_stats", "0", "Print stat:: lines, and what each mutator earned.",
       Set(&Options::print_final_stats, ReadSwitch)},
      {"print_coverage", "0", "Print the coverage of each model and layer.",
       Set(&Options::print_coverage, ReadSwitch)},
      {"verbosity", "1", "0 leaves out the status lines.", Whole(&Options::verbosity)},
      {"inspect", "0", "List each model's input, layers, neurons and any operator that we lack.",
       Set(&Options::inspect, ReadSwitch)},
      {"init_harness", "FILE", "Write a commented harness file for the models.",
       Set(&Options::init_harness, ReadWord)},
      {"demo", "DIR", "Lay out small models and seeds in DIR, and fuzz them.",
       Set(&Options::demo, ReadWord)},
      {"completion", "SHELL", "Print a completion script for bash, zsh or fish.",
       Set(&Options::completion,
           [](const std::string& text) { return ReadChoice(text, Shells()); })},
      {"man_page", "0", "Print the man page, in roff.", Set(&Options::man_page, ReadSwitch)},
      {"version", "0", "Print the version.", Set(&Options::version, ReadSwitch)},
      {"help", "0", "Print this text.", Set(&Options::help, ReadSwitch)},
  };
}

std::vector<Flag> CampaignFlags() {
  constexpr size_t kMostMegabytes = size_t{1} << 30;
  return {
      {"shard", "I/N",
       "Be process I, from 0, of N that share the corpus and the artifact prefix. Each searches "
       "its own part of the seeds.",
       Set(&Options::shard, ReadShard)},
      {"reload", "1",
       "Seconds between looks for what other processes add to the corpus; 0 is never.",
       Amount(&Options::reload)},
      {"max_seed_mb", "N",
       "Seeds beyond this much memory wait in $TMPDIR. It is 1024, or an eighth of -rss_limit_mb "
       "if that is less.",
       Whole(&Options::max_seed_mb, 0, kMostMegabytes)},
  };
}

std::vector<Flag> GateFlags() {
  return {
      {"gate", "DIR",
       "Replay an artifact folder on today's models, and list fixed, still failing and new. With "
       "seeds and a limit, search for new findings too. Exit with 77 if the gate fails.",
       Set(&Options::gate, ReadWord)},
      {"gate_new", "DIR", "Take the new findings from this artifact folder, in place of a search.",
       Set(&Options::gate_new, ReadWord)},
      {"gate_accept", "FILE", "Buckets that do not fail the gate, each on a line with its reason.",
       Set(&Options::gate_accept, ReadWord)},
      {"gate_fail", "WHICH",
       "The buckets that fail the gate: one of all, new, none. The default is all but those of a "
       "healthy twin's rounding.",
       Set(&Options::gate_fail,
           [](const std::string& text) { return ReadChoice(text, {"all", "new", "none"}); })},
      {"gate_margin", "F", "Findings with a smaller margin do not fail the gate.",
       Amount(&Options::gate_margin)},
      {"gate_max_split", "N%",
       "Fail the gate if the search splits more of the seeds. Those that already differ count too.",
       Set(&Options::gate_max_split, ReadPercent)},
      {"gate_json", "FILE", "Write the gate's result as JSON.", Set(&Options::gate_json, ReadWord)},
      {"gate_junit", "FILE", "Write it as JUnit XML, with a test for each bucket.",
       Set(&Options::gate_junit, ReadWord)},
      {"labels", "FILE",
       "The seeds' true labels: IDX, NPY, NPZ, text or CSV, with :NAME for one column or array; a "
       "folder of class folders; `folders` for the seeds' own; or column:NAME for a table's.",
       Set(&Options::labels, ReadWords)},
      {"label_names", "A,B",
       "What the labels call the classes, in the order of the models' outputs.",
       Set(&Options::label_names, ReadWords)},
      {"export", "PATH",
       "Write the findings for training: to FILE.npz, FILE.csv, or a folder of images by class. "
       "Each gets its true label, or without -labels the one that most models give.",
       Set(&Options::export_path, ReadWord)},
  };
}

std::vector<Flag> LimitFlags() {
  return {
      {"max_total_time", "SECONDS",
       "Stop after this long, loading included. With no limit the run goes on until Ctrl-C.",
       Amount(&Options::max_total_time)},
      {"runs", "N", "Inputs to evaluate, seeds included. 0 judges the seeds and writes nothing.",
       Whole(&Options::runs, -1)},
      {"max_findings", "N", "Stop after N new findings.", Whole(&Options::max_findings)},
      {"stop_on_plateau", "SECONDS", "Stop after this long without new coverage or a new finding.",
       Amount(&Options::stop_on_plateau)},
      {"stop_on_coverage", "N%",
       "Stop when every model has reached this much of the first criterion.",
       Set(&Options::stop_on_coverage, ReadPercent)},
      {"stop_file", "FILE", "Stop when this file exists, as SIGUSR1 and SIGUSR2 do.",
       Set(&Options::stop_file, ReadWord)},
      {"timeout", "1200",
       "If a model takes more seconds for one batch, save the input to blame and exit with 70. 0 "
       "is no limit.",
       Amount(&Options::timeout)},
      {"timeout_exitcode", "70", "The exit code after a timeout.",
       Whole(&Options::timeout_exitcode, 0, 255)},
      {"rss_limit_mb", "N",
       "Above this much memory in one process, save any input to blame and exit with 71. 0 is no "
       "limit; the default is sized to the models.",
       Set(&Options::rss_limit_mb,
           [](const std::string& text) { return ReadWhole<size_t>(text, 0, SIZE_MAX >> 20); })},
  };
}

std::vector<Flag> ProcessFlags() {
  constexpr size_t kMostProcesses = 1024;
  return {
      {"fork", "N",
       "Search in N worker processes, each on its part of the seeds. A model that crashes, hangs "
       "or runs out of memory yields a finding, and the campaign goes on.",
       Whole(&Options::fork, 0, kMostProcesses)},
      {"ignore_crashes", "1",
       "With -fork, 0 stops the search at a model's first crash. The crash fails the run either "
       "way.",
       Set(&Options::ignore_crashes, ReadSwitch)},
      {"ignore_timeouts", "1", "The same when one passes -timeout.",
       Set(&Options::ignore_timeouts, ReadSwitch)},
      {"ignore_ooms", "1", "The same when one passes -rss_limit_mb.",
       Set(&Options::ignore_ooms, ReadSwitch)},
      {"jobs", "N",
       "Run the campaign N times, each to its own limits and with its output in fuzz-JOB.log.",
       Whole(&Options::jobs)},
      {"workers", "N", "How many jobs run at once. The default is half the cores.",
       Whole(&Options::workers, 0, kMostProcesses)},
      {"merge", "0",
       "Add to the first folder the fewest inputs of the others that bring all their features. "
       "Artifact folders are joined whole.",
       Set(&Options::merge, ReadSwitch)},
      {"merge_control_file", "FILE",
       "Where a merge notes its progress. The default is in the target's .dxp folder.",
       Set(&Options::merge_control_file, ReadWord)},
      {"status", "0", "Show all shards of the campaign in the corpus or artifact folder named.",
       Set(&Options::status, ReadSwitch)},
  };
}

std::vector<Flag> StrategyFlags() {
  const auto weight = [](const std::string& text) { return ReadNumber(text, 0, INFINITY); };
  return {
      {"lambda1", "F",
       "DeepXplore and Multi-Topk: the weight of the target model against the others.",
       Set(&Options::lambda1, weight)},
      {"lambda2", "F", "Their weight of the neurons.", Set(&Options::lambda2, weight)},
      {"step", "F", "DeepXplore's step, MaXplore's rate, or the deviation of TensorFuzz's noise.",
       Set(&Options::step, ReadPositive)},
      {"steps", "N", "The most steps, or mutants, from one parent.", Whole(&Options::steps, 1)},
      {"cycles", "N", "End after N searches for each seed.", Whole(&Options::cycles)},
      {"target_model", "NAME",
       "The model to push away or to cover, by its name or its place from 0. The default is any.",
       Set(&Options::target_model, ReadWord)},
      {"target_layer", "NAME",
       "MaXplore: the layer to push, as -inspect names it. The default is any convolution.",
       Set(&Options::target_layer, ReadWord)},
      {"maxplore_k", "6", "How many of the layer's largest values Topk pushes.",
       Whole(&Options::maxplore_k, 1)},
      {"mutators", "A,B",
       fmt::format("Those of -strategy=auto that take part: any of {}.",
                   fmt::join(MutatorNames(), ", ")),
       Set(&Options::mutators,
           [](const std::string& text) { return ReadChoices(text, MutatorNames()); })},
  };
}

std::vector<Flag> TriageFlags() {
  return {
      {"minimize_crash", "0",
       "Move each artifact named toward its seed, as far as its bucket and margin hold.",
       Set(&Options::minimize_crash, ReadSwitch)},
      {"explain", "0",
       "Find the causes of the artifacts or the artifact folder named, or of this run's findings.",
       Set(&Options::explain, ReadSwitch)},
      {"report", "FILE.html", "Write one page on an artifact folder, or on this run's findings.",
       Set(&Options::report, ReadWord)},
      {"mend", "FILE.onnx",
       "Write the second model there with the least changes that make it pass, and judge it on "
       "half of the seeds. It takes at most -max_total_time, or 240 s.",
       Set(&Options::mend, ReadWord)},
  };
}

}  // namespace

const std::vector<FlagGroup>& FlagGroups() {
  static const std::vector<FlagGroup> kGroups = {
      {"Models", ModelFlags()},
      {"Seeds and valid changes", InputFlags()},
      {"Search", SearchFlags()},
      {"Published methods", StrategyFlags()},
      {"Findings", FindingFlags()},
      {"Triage", TriageFlags()},
      {"Gate and export", GateFlags()},
      {"When to stop", LimitFlags()},
      {"Long campaigns", CampaignFlags()},
      {"Several processes", ProcessFlags()},
      {"Output and other commands", OtherFlags()},
  };
  return kGroups;
}

}  // namespace dxp::inline cli
