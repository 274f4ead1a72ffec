#include "fuzzer/process/merge/choice.h"

#include <unordered_map>

#include "corpus/formats/formats.h"
#include "corpus/base/files.h"
#include "fuzzer/process/merge/cover.h"

namespace dxp {
namespace {

// A seed keeps its bytes and its name, which findings and true labels go by, if the name is free.
bool CopySeed(const MergeSource& source, const Path& folder) {
  const std::string bytes = ReadFile(source.file);
  const Path file = folder / source.name;
  std::error_code error;
  std::filesystem::create_directories(file.parent_path(), error);
  if (error) return false;
  if (!std::filesystem::exists(std::filesystem::symlink_status(file, error)))
    return WriteNewFile(file, bytes);
  return std::filesystem::is_regular_file(file, error) && ReadFile(file) == bytes;
}

}  // namespace

MergeChoice ChooseInputs(MergeJournal& journal, size_t kept, size_t features, const Watch& watch) {
  using Kind = MergeItem::Kind;
  const std::vector<MergeItem>& items = journal.items();
  std::unordered_map<uint64_t, const MergeItem*> seeds;
  for (const MergeItem& item : items) {
    if (item.kind != Kind::kEntry) seeds[item.seed] = &item;
  }
  const auto features_of = [&](size_t index) {
    if (watch.stopped()) throw MergeStopped();
    std::vector<Feature> own = journal.FeaturesOf(items[index]);
    if (items[index].kind != Kind::kEntry) return own;
    std::vector<Feature> both;
    std::ranges::set_union(own, journal.FeaturesOf(*seeds.at(items[index].seed)),
                           std::back_inserter(both));
    return both;
  };
  // A campaign passes over some entries, so those must not stand in for one that it would use.
  std::array<std::vector<size_t>, 2> own;
  std::array<std::vector<size_t>, 2> offered;
  Bitmap before(features);
  for (size_t i = 0; i < items.size(); ++i) {
    const MergeItem& item = items[i];
    if (item.kind == Kind::kCarriedSeed) continue;
    const bool idle = item.kind == Kind::kEntry && !(item.usable && seeds.at(item.seed)->usable);
    (item.place.source < kept ? own : offered)[idle ? 1 : 0].push_back(i);
    if (item.place.source < kept) before.Add(features_of(i));
  }
  Bitmap seen(features);
  std::vector<size_t> chosen;
  for (const size_t rank : {0, 1}) {
    for (const size_t item : own[rank]) seen.Add(features_of(item));
    std::ranges::copy(features == 0 ? offered[rank] : Cover(offered[rank], features_of, seen),
                      std::back_inserter(chosen));
  }
  std::ranges::sort(chosen);
  MergeChoice choice{{}, seen.count(), seen.count() - before.count()};
  for (const size_t item : chosen) choice.places.push_back(items[item].place);
  return choice;
}

void CopyInputs(const MergeRun& run, const std::vector<MergeSource>& sources,
                const std::vector<MergePlace>& places, Store& target) {
  const Space& space = run.harness.space;
  std::vector<SourceRow> rows;
  size_t read = SIZE_MAX;
  for (const MergePlace& place : places) {
    if (run.watch.stopped()) throw MergeStopped();
    const MergeSource& source = sources[place.source];
    if (std::exchange(read, place.source) != place.source) rows = run.reader.Read(source);
    if (place.row >= rows.size()) {
      throw InputError(
          "{} changed while the merge ran. Run it again when no campaign writes there.",
          source.file.string());
    }
    const SourceRow& row = rows[place.row];
    const bool whole_file = rows.size() == 1 && !source.data_set && !row.root->name.ends_with("#0");
    if (whole_file && !row.mutant && CopySeed(source, target.folder())) continue;
    const RootPtr root = row.root;
    const std::string bytes =
        whole_file && row.mutant
            ? ReadFile(source.file)
            : Encode(row.mutant ? *row.mutant : Input{root->values, {root}}, space);
    target.Add(FileName(bytes, space), bytes);
  }
}

}  // namespace dxp
