#include "fuzzer/cli/flags.h"

#include "corpus/base/text.h"
#include "coverage/criterion.h"
#include "fuzzer/cli/flag_setters.h"
#include "fuzzer/cli/manual.h"
#include "harnesses/domains/named_domain.h"
#include "harnesses/file/harness_file.h"
#include "mutators/strategy.h"

namespace dxp {
namespace {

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
  options.coverage = chosen;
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
       "The models to compare, with the reference first: .onnx, .pt2, TorchScript, or cmd:PROGRAM "
       "for any other runtime. "
       "Runtime options follow a colon, as in a.onnx:opt=none.",
       Set(&Options::models, ReadWords)},
      {"harness", "NAME|FILE",
       fmt::format("A preset ({}), or a TOML file with settings for each model. Flags override it. "
                   "Without it, the settings are inferred and printed.",
                   fmt::join(PresetNames(), ", ")),
       Set(&Options::harness, ReadWord)},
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
       "steering, and 0.05 for cosine.",
       Set(&Options::tolerance, ReadPositive)},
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
      {"error_exitcode", "77", "The exit code when a finding holds.",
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

}  // namespace dxp
