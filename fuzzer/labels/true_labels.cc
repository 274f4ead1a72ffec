#include "fuzzer/labels/true_labels.h"

#include "corpus/base/text.h"
#include "harnesses/domains/table/row_reader.h"
#include "harnesses/domains/table/table_codec.h"

namespace dxp {
namespace {

constexpr std::string_view kColumnMark = "column:";

// The roots of images and tensors are known by name alone, and need no values here.
Root RootOf(const Sample& sample) {
  const RootPtr& root = sample.origin ? sample.origin->root : sample.root;
  return root ? Root{.name = root->name, .hash = root->hash, .text = root->text}
              : Root{.name = sample.name};
}

}  // namespace

TrueLabels::TrueLabels(const Options& options, const Harness& harness,
                       const std::vector<Sample>& samples, const Messages& messages)
    : harness_(harness) {
  if (options.labels.empty()) return;
  if (!harness.has_classes())
    throw InputError("-labels gives classes, but the oracle {} has none.",
                     harness.oracle_spec.name);
  if (!options.label_names.empty() && std::ssize(options.label_names) != harness.classes()) {
    throw InputError("-label_names has {}, but the models have {} classes.",
                     Count(options.label_names.size(), "name"), harness.classes());
  }
  Cells seeds;
  for (const Sample& sample : samples) seeds.push_back(RootOf(sample).name);
  std::set<std::string> words;
  const std::string& first = options.labels[0];
  if (options.labels.size() == 1 && first.starts_with(kColumnMark)) {
    if (harness.space.kind != InputKind::kTable)
      throw InputError("-labels={} is for seeds that are rows of a table.", first);
    source_ = Source::kColumn;
    column_ = first.substr(kColumnMark.size());
    const auto is_stored = [](const Sample& sample) { return sample.origin.has_value(); };
    if (std::ranges::any_of(samples, is_stored) && !ReadColumn(options) &&
        std::ranges::all_of(samples,
                            [&](const Sample& one) { return CellsOf(RootOf(one)).empty(); })) {
      messages.info(fmt::format(
          "artifacts do not hold the column `{}`, so only the labels in their log are known. "
          "-seed_inputs=FILE gives the others.",
          column_));
      return;
    }
  } else if (options.labels.size() == 1 && first == "folders") {
    source_ = Source::kFolders;
    // With -max_seeds, the samples may lack some classes.
    for (const SeedList& list : ListSeeds(options, harness, samples)) {
      for (const std::string& name : list.names) {
        for (const LabelWord& entry : WordsOf({.name = name})) words.insert(entry.word);
      }
    }
  } else {
    source_ = Source::kLists;
    listed_ = {options, harness, samples, seeds, messages};
  }
  for (const LabelWord& entry : listed_.all()) words.insert(entry.word);
  for (const auto& [hash, cell] : cells_) words.insert(cell);
  for (const Sample& sample : samples) {
    for (const LabelWord& entry : WordsOf(RootOf(sample))) words.insert(entry.word);
  }
  classes_ = {harness.classes(),
              options.label_names.empty() ? harness.class_names : options.label_names, words,
              messages};
  for (const LabelWord& entry : listed_.all()) classes_.Read(entry.word, entry.place);

  std::set<std::string> all(seeds.begin(), seeds.end());
  std::set<std::string> lacking;
  for (size_t i = 0; i < samples.size(); ++i) {
    if (!Of(RootOf(samples[i]))) lacking.insert(seeds[i]);
  }
  if (lacking.empty()) return;
  const std::string text = fmt::format("-labels={} has no label for {} of {}, such as {}.",
                                       fmt::join(options.labels, ","), Grouped(lacking.size()),
                                       Count(all.size(), "seed"), *lacking.begin());
  if (lacking == all) throw InputError("{}", text);
  messages.warning(text);
}

Cells TrueLabels::CellsOf(const Root& root) const {
  Cells cells;
  for (const Extra& extra : RowOf(SchemaOf(harness_.space), root).extras) {
    if (NameKey(extra.name) == NameKey(column_)) cells.emplace_back(Bare(extra.cell));
  }
  return cells;
}

bool TrueLabels::ReadColumn(const Options& options) {
  std::vector<Path> sources(options.seed_inputs.begin(), options.seed_inputs.end());
  sources.insert(sources.end(), options.paths.begin(), options.paths.end());
  const Schema& schema = SchemaOf(harness_.space);
  bool any = false;
  for (const Path& source : sources) {
    std::error_code unknown;
    const bool folder = std::filesystem::is_directory(source, unknown);
    for (const Path& file : folder ? ListFiles(source) : std::vector{source}) {
      try {
        const std::string text = TableText(ReadFile(file), file);
        RowReader reader(text, file, schema);
        for (Row row; reader.Next(row) && reader.origin().empty(); any = true) {
          const RootPtr root = MakeRowRoot(schema, row, "");
          for (std::string& cell : CellsOf(*root)) cells_.try_emplace(root->hash, std::move(cell));
        }
      } catch (const InputError&) {
        if (&source < sources.data() + options.seed_inputs.size() && !folder) throw;
      }
    }
  }
  return any;
}

std::vector<LabelWord> TrueLabels::WordsOf(const Root& root) const {
  if (source_ == Source::kLists) return listed_.Of(root.name);
  std::vector<LabelWord> found;
  if (source_ == Source::kColumn) {
    Cells cells = CellsOf(root);
    if (cells.empty() && cells_.contains(root.hash)) cells = {cells_.at(root.hash)};
    for (std::string& cell : cells) found.push_back({std::move(cell), root.name});
  } else if (source_ == Source::kFolders) {
    const size_t slash = root.name.find('/');
    if (slash != std::string::npos) found.push_back({root.name.substr(0, slash), root.name});
  }
  return found;
}

std::optional<int> TrueLabels::Of(const Root& root) const {
  const std::vector<LabelWord> entries = WordsOf(root);
  if (entries.empty()) return std::nullopt;
  const std::optional<int> label = classes_.Read(entries[0].word, entries[0].place);
  for (const LabelWord& other : entries) {
    if (classes_.Read(other.word, other.place) == label) continue;
    throw InputError("the seed {} has two labels: `{}` at {}, and `{}` at {}.", root.name,
                     entries[0].word, entries[0].place, other.word, other.place);
  }
  return label;
}

}  // namespace dxp
