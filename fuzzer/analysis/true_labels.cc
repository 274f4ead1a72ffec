#include "fuzzer/analysis/true_labels.h"

#include <set>

#include "corpus/base/text.h"
#include "harnesses/domains/table/row_reader.h"
#include "harnesses/domains/table/table_codec.h"

namespace dxp::analysis {
namespace {

bool IsUnlabelled(const std::string& word) { return IsMissing(word) || ParseExact(word) == -1; }

// The column that names most seeds, if any names one.
const Cells* NamesIn(const LabelList& list, const Cells& seeds) {
  const Cells* best = nullptr;
  size_t most = 0;
  for (const Cells& column : list.columns) {
    NameIndex index;
    for (const std::string& name : std::set(column.begin(), column.end())) index.Add(name, 0);
    const size_t named =
        std::ranges::count_if(seeds, [&](const auto& seed) { return !index.Find(seed).empty(); });
    if (named > most) best = &column;
    most = std::max(most, named);
  }
  return best;
}

void CheckCount(const std::string& labels, size_t count, const std::string& seeds, size_t needed) {
  if (count == needed) return;
  throw InputError(
      "{} holds {}, but {} holds {}. Give a label for each in order, or a CSV of name and label.",
      labels, Count(count, "label"), seeds, Count(needed, "seed"));
}

constexpr std::string_view kColumnMark = "column:";

// The roots of images and tensors are known by name alone, and need no values here.
Root RootOf(const Sample& sample) {
  const RootPtr& root = sample.origin ? sample.origin->root : sample.root;
  return root ? Root{.name = root->name, .hash = root->hash, .text = root->text}
              : Root{.name = sample.name};
}

}  // namespace

ClassWords::ClassWords(int classes, Cells names, const std::set<std::string>& words,
                       const Messages& messages)
    : classes_(classes) {
  Learn(std::move(names));
  Cells unknown;
  std::set<int> used;
  for (const std::string& word : words) {
    if (const std::optional<int> label = Find(word)) {
      used.insert(*label);
    } else if (!IsUnlabelled(word) && !ParseExact(word)) {
      unknown.push_back(word);
    }
  }
  if (names_.empty() && used.empty() && std::ssize(unknown) == classes) {
    constexpr size_t kShown = 3;
    Learn(std::move(unknown));
    messages.info(fmt::format(
        "the labels' names count in sorted order, from 0: {}{}. -label_names gives another.",
        fmt::join(std::span(names_).first(std::min(kShown, names_.size())), ", "),
        names_.size() > kShown ? ", ..." : ""));
  } else if (names_.size() == 2 && used.size() == 1 && unknown.size() == 1) {
    const int other = 1 - *used.begin();
    exact_[unknown[0]] = {other};
    messages.info(fmt::format("the label `{}` is taken as class {} ({}), the only one left.",
                              unknown[0], other, names_[other]));
  }
}

void ClassWords::Learn(Cells names) {
  names_ = std::move(names);
  for (int label = 0; label < std::ssize(names_); ++label) {
    exact_[names_[label]].insert(label);
    loose_[NameKey(names_[label])].insert(label);
  }
}

std::optional<int> ClassWords::Find(const std::string& word) const {
  if (const auto known = exact_.find(word); known != exact_.end() && known->second.size() == 1)
    return *known->second.begin();
  if (const auto number = ParseExact(word)) {
    const bool is_class = *number >= 0 && *number < classes_ && *number == std::floor(*number);
    return is_class ? std::optional(static_cast<int>(*number)) : std::nullopt;
  }
  const auto known = loose_.find(NameKey(word));
  if (known != loose_.end() && known->second.size() == 1) return *known->second.begin();
  const std::optional<bool> truth = classes_ == 2 ? ParseTruth(word) : std::nullopt;
  return truth ? std::optional<int>(*truth) : std::nullopt;
}

std::optional<int> ClassWords::Read(const std::string& word, const std::string& place) const {
  if (const std::optional<int> label = Find(word)) return label;
  if (IsUnlabelled(word)) return std::nullopt;
  if (const auto twice = loose_.find(NameKey(word)); twice != loose_.end()) {
    throw InputError("{}: `{}` is the name of the classes {}. Use the number.", place, word,
                     fmt::join(twice->second, " and "));
  }
  const std::string nearest = ParseExact(word) ? "" : Nearest(word, names_);
  throw InputError(
      "{}: `{}` is none of the models' classes, 0 to {}. {}", place, FirstLine(word), classes_ - 1,
      nearest.empty() ? "List the labels in the order of the models' outputs: -label_names=A,B."
                      : fmt::format("The nearest name is `{}`.", nearest));
}

ListedLabels::ListedLabels(const config::SeedConfig& config, const Harness& harness,
                           const std::vector<Sample>& samples, const Cells& seeds,
                           const Messages& messages) {
  const std::optional<RowName> row = seeds.empty() ? std::nullopt : AsRow(seeds[0]);
  std::vector<LabelList> ordered;
  for (const std::string& source : config.labels) {
    LabelList list = ReadLabelList(source);
    const Cells* names = NamesIn(list, seeds);
    // Beside the rows of a data set, other columns are an index or the data itself.
    const bool beside_rows = row && !std::filesystem::is_directory(list.file) &&
                             std::ranges::none_of(list.columns, [](const Cells& column) {
                               return AsRow(column[0]).has_value();
                             });
    if (names == nullptr && (list.columns.empty() || beside_rows)) {
      ordered.push_back(std::move(list));
      continue;
    }
    for (size_t i = 0; i < list.words.size(); ++i) {
      names_.Add((names != nullptr ? *names : list.columns[0])[i], entries_.size());
      entries_.push_back({list.words[i], list.PlaceOf(i)});
    }
  }
  if (ordered.empty()) return;
  const std::vector<SeedList> lists = ListSeeds(config, harness, samples);
  if (!lists.empty()) {
    AddInOrder(ordered, lists, messages);
    return;
  }
  const auto elsewhere = [&](const std::string& seed) {
    return !AsRow(seed) || AsRow(seed)->file != row->file;
  };
  if (config.labels.size() > 1 || !row || std::ranges::any_of(seeds, elsewhere)) {
    throw InputError(
        "{} names no seeds, and their order is not known from artifacts. Add -seed_inputs, or give "
        "a CSV of name and label.",
        ordered[0].file.string());
  }
  rows_for_ = row->file;
  for (size_t i = 0; i < ordered[0].words.size(); ++i)
    entries_.push_back({ordered[0].words[i], ordered[0].PlaceOf(i)});
  file_ = ordered[0].file;
}

void ListedLabels::AddInOrder(const std::vector<LabelList>& lists,
                              const std::vector<SeedList>& seeds, const Messages& messages) {
  Cells files;
  Cells sources;
  Cells names;
  std::vector<size_t> places;  // Of each label's seed among the names.
  size_t count = 0;
  for (const SeedList& list : seeds) {
    sources.push_back(list.source);
    for (const size_t place : NaturalOrder(list.names)) places.push_back(names.size() + place);
    names.insert(names.end(), list.names.begin(), list.names.end());
  }
  for (size_t i = 0; i < lists.size(); ++i) {
    files.push_back(lists[i].file);
    count += lists[i].words.size();
    if (lists.size() == seeds.size())
      CheckCount(files[i], lists[i].words.size(), sources[i], seeds[i].names.size());
  }
  CheckCount(fmt::to_string(fmt::join(files, " with ")), count,
             fmt::to_string(fmt::join(sources, " with ")), names.size());
  const size_t first = entries_.size();
  for (const LabelList& list : lists) {
    for (size_t i = 0; i < list.words.size(); ++i) {
      names_.Add(names[places[entries_.size() - first]], entries_.size());
      entries_.push_back({list.words[i], list.PlaceOf(i)});
    }
  }
  for (size_t i = 0; i < count; ++i) {
    const LabelWord& natural = entries_[first + i];
    const LabelWord& as_text = entries_[first + places[i]];
    if (natural.word == as_text.word) continue;
    messages.warning(fmt::format(
        "the order of the seeds is ambiguous. Numbers in their names count by value, so {} gets "
        "`{}` from {}; sorted as text it would get `{}`. A CSV of name and label leaves no doubt.",
        names[places[i]], natural.word, natural.place, as_text.word));
    return;
  }
}

std::vector<LabelWord> ListedLabels::Of(const std::string& seed) const {
  if (const auto row = AsRow(seed); row && !file_.empty() && row->file == rows_for_) {
    if (row->row < entries_.size()) return {entries_[row->row]};
    throw InputError("{} holds {}, too few for the seed {}.", file_,
                     Count(entries_.size(), "label"), seed);
  }
  std::vector<LabelWord> found;
  for (const size_t place : names_.Find(seed)) found.push_back(entries_[place]);
  return found;
}

TrueLabels::TrueLabels(const config::SeedConfig& config, const Harness& harness,
                       const std::vector<Sample>& samples, const Messages& messages)
    : harness_(harness) {
  if (config.labels.empty()) return;
  if (!harness.has_classes())
    throw InputError("-labels gives classes, but the oracle {} has none.",
                     harness.oracle_spec.name);
  if (!config.label_names.empty() && std::ssize(config.label_names) != harness.classes()) {
    throw InputError("-label_names has {}, but the models have {} classes.",
                     Count(config.label_names.size(), "name"), harness.classes());
  }
  Cells seeds;
  for (const Sample& sample : samples) seeds.push_back(RootOf(sample).name);
  std::set<std::string> words;
  const std::string& first = config.labels[0];
  if (config.labels.size() == 1 && first.starts_with(kColumnMark)) {
    if (harness.space.kind != InputKind::kTable)
      throw InputError("-labels={} is for seeds that are rows of a table.", first);
    source_ = Source::kColumn;
    column_ = first.substr(kColumnMark.size());
    const auto is_stored = [](const Sample& sample) { return sample.origin.has_value(); };
    if (std::ranges::any_of(samples, is_stored) && !ReadColumn(config) &&
        std::ranges::all_of(samples,
                            [&](const Sample& one) { return CellsOf(RootOf(one)).empty(); })) {
      messages.info(fmt::format(
          "artifacts do not hold the column `{}`, so only the labels in their log are known. "
          "-seed_inputs=FILE gives the others.",
          column_));
      return;
    }
  } else if (config.labels.size() == 1 && first == "folders") {
    source_ = Source::kFolders;
    // With -max_seeds, the samples may lack some classes.
    for (const SeedList& list : ListSeeds(config, harness, samples)) {
      for (const std::string& name : list.names) {
        for (const LabelWord& entry : WordsOf({.name = name})) words.insert(entry.word);
      }
    }
  } else {
    source_ = Source::kLists;
    listed_ = {config, harness, samples, seeds, messages};
  }
  for (const LabelWord& entry : listed_.all()) words.insert(entry.word);
  for (const auto& [hash, cell] : cells_) words.insert(cell);
  for (const Sample& sample : samples) {
    for (const LabelWord& entry : WordsOf(RootOf(sample))) words.insert(entry.word);
  }
  // A preset's names are only shown, but the models' own say what a label means.
  const Cells& own =
      harness.spec.usual_class_names.empty() ? harness.class_names : harness.spec.class_names;
  classes_ = {harness.classes(), config.label_names.empty() ? own : config.label_names, words,
              messages};
  for (const LabelWord& entry : listed_.all()) classes_.Read(entry.word, entry.place);

  std::set<std::string> all(seeds.begin(), seeds.end());
  std::set<std::string> lacking;
  for (size_t i = 0; i < samples.size(); ++i) {
    if (!Of(RootOf(samples[i]))) lacking.insert(seeds[i]);
  }
  if (lacking.empty()) return;
  const std::string text = fmt::format("-labels={} has no label for {} of {}, such as {}.",
                                       fmt::join(config.labels, ","), Grouped(lacking.size()),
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

bool TrueLabels::ReadColumn(const config::SeedConfig& config) {
  std::vector<Path> sources(config.seed_inputs.begin(), config.seed_inputs.end());
  sources.insert(sources.end(), config.paths.begin(), config.paths.end());
  const Schema& schema = SchemaOf(harness_.space);
  bool any = false;
  for (const Path& source : sources) {
    const bool folder = IsFolder(source);
    for (const Path& file : folder ? ListFiles(source) : std::vector{source}) {
      try {
        const std::string text = TableText(ReadFile(file), file);
        RowReader reader(text, file, schema);
        for (Row row; reader.Next(row) && reader.origin().empty(); any = true) {
          const RootPtr root = MakeRowRoot(schema, row, "");
          for (std::string& cell : CellsOf(*root)) cells_.try_emplace(root->hash, std::move(cell));
        }
      } catch (const InputError&) {
        if (&source < sources.data() + config.seed_inputs.size() && !folder) throw;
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

}  // namespace dxp::analysis
