#include "fuzzer/labels/listed_labels.h"

#include <set>

#include "corpus/base/text.h"

namespace dxp {
namespace {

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

}  // namespace

ListedLabels::ListedLabels(const Options& options, const Harness& harness,
                           const std::vector<Sample>& samples, const Cells& seeds,
                           const Messages& messages) {
  const std::optional<RowName> row = seeds.empty() ? std::nullopt : AsRow(seeds[0]);
  std::vector<LabelList> ordered;
  for (const std::string& source : options.labels) {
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
  const std::vector<SeedList> lists = ListSeeds(options, harness, samples);
  if (!lists.empty()) {
    AddInOrder(ordered, lists, messages);
    return;
  }
  const auto elsewhere = [&](const std::string& seed) {
    return !AsRow(seed) || AsRow(seed)->file != row->file;
  };
  if (options.labels.size() > 1 || !row || std::ranges::any_of(seeds, elsewhere)) {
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

}  // namespace dxp
