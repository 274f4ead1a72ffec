#include "harnesses/constraints.h"

#include <fstream>

#include "corpus/base/text.h"
#include "corpus/formats/formats.h"
#include "corpus/formats/sound.h"
#include "harnesses/domains/arrays/arrays_domain.h"
#include "harnesses/domains/built_in.h"
#include "harnesses/domains/named_domain.h"
#include "harnesses/domains/set/set_domain.h"
#include "harnesses/domains/sound/sound_domain.h"
#include "harnesses/domains/table/table_domain.h"
#include "harnesses/domains/text/text_domain.h"
#include "harnesses/domains/tokens.h"
#include "harnesses/models/api/input_fit.h"

namespace dxp::inline harnesses {
namespace {

// Columns of categories have a table each, and an id of a long table lies outside a short one.
bool PlacesHaveOwnTables(const Harness& harness, const Probes& probes, const ProbeRunner& run) {
  if (!probes.noise) return true;
  bool fails = false;
  const Values largest(harness.space.size(), harness.space.high);
  run([&] { fails = !harness.models[0]->Confirm(largest).error.empty(); });
  return fails;
}

// Empty if there is none.
Path FirstSeed(const SeedSources& sources) {
  for (const std::vector<Path>* paths : {&sources.data_sets, &sources.paths}) {
    for (const Path& path : *paths) {
      if (!IsFolder(path)) return Exists(path) ? path : Path();
      // Notes and lists of labels often lie among the seeds.
      const std::vector<Path> files = ListFiles(path);
      std::map<Path, size_t> counts;
      for (const Path& file : files) ++counts[file.extension()];
      const auto merit = [&](const Path& file) {
        const std::string extension = Lower(file.extension().string());
        const bool is_note = extension == ".txt" || extension == ".jsonl" || extension == ".csv" ||
                             extension == ".tsv";
        return std::pair(!is_note && HasInputExtension(file), counts[file.extension()]);
      };
      if (!files.empty()) return std::ranges::max(files, {}, merit);
    }
  }
  return {};
}

bool HasExtension(Path file, std::initializer_list<std::string_view> extensions) {
  if (file.extension() == ".gz") file = file.stem();
  return std::ranges::count(extensions, Lower(file.extension().string())) > 0;
}

bool HoldsSound(const Path& file) {
  std::string start(12, '\0');
  if (std::filesystem::is_regular_file(file))
    std::ifstream(file, std::ios::binary).read(start.data(), std::ssize(start));
  return IsSound(start) || HasExtension(file, {".wav", ".flac"});
}

std::unique_ptr<Constraint> RecordedConstraint(const Harness& harness, HarnessSpec spec,
                                               const Path& file, const Input& input) {
  Space space = harness.space;
  const Rule& rule = input.origin.rule;
  spec.constraints = {rule.constraint};
  spec.bounds = rule.bounds;
  if (space.kind == InputKind::kSound)
    return MakeSoundConstraint(rule.constraint, space, BoundOf(spec, rule.constraint));
  if (space.codec) {
    if (space.kind == InputKind::kSet) spec.input.addable = {"*"};
    spec.bounds.try_emplace("max_columns", INFINITY);
    NamedDomain domain = LoadNamedDomain(spec, harness.consumers, {.paths = {file}}, {}).value();
    return std::move(
        (domain.constrain ? domain.constrain({}) : std::move(domain.constraints)).at(0));
  }
  // A tensor's range came from all the seeds, of which the artifact has only one.
  for (const Values* values : {&input.values, &input.origin.root->values}) {
    space.low = std::min(space.low, std::ranges::min(*values));
    space.high = std::max(space.high, std::ranges::max(*values));
    space.whole &= std::ranges::all_of(*values, [](float x) { return x == std::floor(x); });
  }
  const auto bound = rule.bounds.find(rule.constraint);
  return MakeConstraint(rule.constraint, space,
                        bound == rule.bounds.end() ? std::optional<double>() : bound->second);
}

}  // namespace

std::vector<std::unique_ptr<Constraint>> ChooseConstraints(const HarnessSpec& spec,
                                                           const Harness& harness,
                                                           const std::vector<Sample>& samples,
                                                           const Probes& probes,
                                                           const LoadOptions& options) {
  const Space& space = harness.space;
  const bool has_ids = TakesTokens(harness.consumers, space);
  const bool only_ids = has_ids && std::ranges::none_of(samples, HasFractions, &Sample::values);
  std::vector<std::string> names = spec.constraints;
  if (only_ids && std::erase(names, "linf") > 0) {
    options.messages.warning(
        "linf has no effect, since the input holds token ids, which are swapped and never moved. "
        "-tokens=N bounds the swaps.");
  }
  if (names.empty()) names.emplace_back(only_ids ? kTokens : "linf");
  std::vector<std::unique_ptr<Constraint>> constraints;
  for (const std::string& name : names) {
    const auto found = spec.bounds.find(name);
    const auto bound = found == spec.bounds.end() ? std::optional<double>() : found->second;
    if (name == kTokens) {
      constraints.push_back(MakeTokens(space, bound, samples,
                                       PlacesHaveOwnTables(harness, probes, options.probing.run)));
    } else {
      constraints.push_back(has_ids && name == "linf" ? MakeLinfOfFractions(space, bound)
                                                      : MakeConstraint(name, space, bound));
    }
  }
  return constraints;
}

std::unique_ptr<Region> RecordedRegion(const Harness& harness, HarnessSpec spec, const Path& file,
                                       const Input& input) {
  const Rule& rule = input.origin.rule;
  std::unique_ptr<Region> region = harness.RegionOf(input);
  if (region && region->origin().rule.bounds == rule.bounds) return region;
  try {
    // Ids that a stored artifact moved as numbers can go back to the seed's, but nowhere between.
    const bool swaps =
        rule.constraint == kTokens ||
        (rule.constraint == "linf" && TakesTokens(harness.consumers, harness.space) &&
         !HasFractions(input.values));
    const InputKind kind = harness.space.kind;
    region = kind == InputKind::kText     ? RegionOfEdits(input)
             : kind == InputKind::kArrays ? RegionOfArrays(input, harness.space.fields)
             : swaps ? RegionOfSwaps(input, harness.space)
                     : RecordedConstraint(harness, std::move(spec), file, input)
                           ->Open(input.origin.root, rule.parameters);
  } catch (const InputError& error) {
    throw InputError("{} was found under {}, but {}", file.string(), rule.constraint, error.what());
  }
  if (region && region->Contains(input.values)) return region;
  throw InputError("{} breaks the rule {} that it records, so it was changed after it was found.",
                   file.string(), rule.constraint);
}

std::vector<std::string> NamedConstraints() {
  return {"columns", "protected", "add", "edits", "snr", "gain"};
}

std::vector<std::string> NamedBounds() {
  return {"max_change", "max_total_change", "max_columns", "max_added", "max_edits"};
}

void CheckWidth(const Consumer& consumer, const Space& space, const std::string& features) {
  const bool is_flat = space.kind == InputKind::kSet ||
                       (space.kind == InputKind::kTable && consumer.port.inputs.empty());
  if (!is_flat || consumer.Takes(space.kind, space.shape)) return;
  throw InputError("{} describes {} values, but {} takes {}.{}",
                   features.empty() ? "the first model" : features, space.size(),
                   consumer.spec.path, DescribeOneInput(consumer.port),
                   space.kind == InputKind::kSet
                       ? " In a set's list every line is a name, also a title or a header."
                       : "");
}

std::optional<NamedDomain> LoadNamedDomain(const HarnessSpec& spec,
                                           const std::vector<Consumer>& consumers,
                                           const SeedSources& sources, const Messages& messages) {
  const InputSpec& input = spec.input;
  const Consumer& reference = consumers[0];
  if (IsTable(input, sources)) return LoadTableDomain(spec, reference, sources, messages);
  if (input.kind == "set" || !input.features.empty()) return LoadSetDomain(spec, messages);

  const Path seed = FirstSeed(sources);
  const bool is_speech =
      seed.empty() && !reference.port.whole() && reference.port.shape.size() == 2 &&
      reference.port.shape[1] < 0 &&
      NameSays(reference.port.name, {"input values", "audio", "wav", "speech", "signal", "pcm"});
  if (input.kind == "sound" || is_speech || HoldsSound(seed))
    return LoadSoundDomain(spec, consumers);
  if (TakesColumns(reference.port) && !HasExtension(seed, {".npz"}))
    return LoadTableDomain(spec, reference, sources, messages);
  const bool is_prose =
      reference.port.token_ids && HasExtension(seed, {".txt", ".csv", ".tsv", ".jsonl"});
  if (input.kind == "text" || !input.tokenizer.empty() || is_prose)
    return LoadTextDomain(spec, consumers);
  if (const std::vector<Field> fields = FieldsFromSeeds(reference.port, seed); !fields.empty())
    return LoadArraysDomain(spec, fields);

  for (const std::string& name : NamedConstraints()) {
    if (std::ranges::count(spec.constraints, name) == 0) continue;
    throw InputError("the constraint `{}` needs {}.", name,
                     name == "edits"                   ? "texts as seeds"
                     : name == "snr" || name == "gain" ? "sounds as seeds"
                                                       : "-features=FILE");
  }
  for (const std::string& name : NamedBounds()) {
    if (spec.bounds.contains(name))
      messages.warning(fmt::format("-{} has no effect without {}.", name,
                                   name == "max_edits" ? "texts as seeds" : "-features"));
  }
  return std::nullopt;
}

}  // namespace dxp::inline harnesses
