#include "harnesses/domains/table/column_facts.h"

#include <cmath>

#include "harnesses/domains/table/row_reader.h"
#include "harnesses/domains/table/table_codec.h"
#include "harnesses/seeds/seeds.h"

namespace dxp::inline domains {
namespace {

class Tally {
 public:
  void Add(Exact number, std::string_view cell) {
    whole_ = whole_ && IsWhole(number);
    words_ = words_ || (!cell.empty() && std::isalpha(static_cast<unsigned char>(cell[0])) != 0);
    least_ = std::min(least_, number);
    most_ = std::max(most_, number);
    const Exact distance = number - mean_;
    mean_ += distance / ++count_;
    squares_ += distance * (number - mean_);
  }

  std::optional<ColumnFacts> Result() const {
    if (count_ == 0) return std::nullopt;
    ColumnFacts facts{whole_, whole_ && least_ >= 0 && most_ <= 1 && (words_ || least_ < most_),
                      static_cast<double>(least_), static_cast<double>(most_),
                      static_cast<double>(std::sqrt(squares_ / count_))};
    if (facts.least < least_) facts.least = std::nextafter(facts.least, INFINITY);
    if (facts.most > most_) facts.most = std::nextafter(facts.most, -INFINITY);
    return facts;
  }

 private:
  size_t count_ = 0;
  bool whole_ = true;
  bool words_ = false;
  Exact least_ = INFINITY;
  Exact most_ = -INFINITY;
  Exact mean_ = 0;
  Exact squares_ = 0;
};

// Origins of several campaigns may meet in one corpus.
void Merge(const std::optional<ColumnFacts>& from, std::optional<ColumnFacts>& into) {
  if (!from) return;
  const ColumnFacts known = into.value_or(*from);
  into = {known.whole && from->whole, known.binary && from->binary,
          std::min(known.least, from->least), std::max(known.most, from->most),
          std::min(known.deviation, from->deviation)};
}

class Evidence {
 public:
  explicit Evidence(const Schema& schema)
      : schema_(schema), seeds_(size()), roots_(size()), recorded_(size()) {}

  // A file that cannot be read to its end counts for nothing.
  void Read(const Path& file, bool with_origins) {
    const std::string text = TableText(ReadFile(file), file.string());
    RowReader reader(text, file.string(), schema_);
    std::vector<Tally> seeds = seeds_;
    for (Row row; reader.Next(row);) {
      if (reader.origin().empty()) {
        Add(row, seeds);
        has_seeds_ = true;
      } else if (with_origins) {
        const RowOrigin origin = DecodeRowOrigin(reader.origin(), schema_, reader.Where());
        Add(origin.root, roots_);
        for (size_t i = 0; i < size(); ++i) Merge(origin.facts[i], recorded_[i]);
      }
    }
    seeds_ = std::move(seeds);
  }

  bool has_seeds() const { return has_seeds_; }

  Facts Result() const {
    Facts facts(size());
    for (size_t i = 0; i < size(); ++i) {
      facts[i] = seeds_[i].Result();
      if (!facts[i]) facts[i] = recorded_[i] ? recorded_[i] : roots_[i].Result();
    }
    return facts;
  }

 private:
  size_t size() const { return schema_.columns.size(); }

  void Add(const Row& row, std::vector<Tally>& tallies) const {
    for (size_t i = 0; i < size(); ++i) {
      const Column& column = schema_.columns[i];
      if (!column.is_choice() && (column.change != Change::kFixed || column.is_protected))
        tallies[i].Add(row.numbers[i], row.cells[i]);
    }
  }

  const Schema& schema_;
  std::vector<Tally> seeds_;
  std::vector<Tally> roots_;
  Facts recorded_;
  bool has_seeds_ = false;
};

}  // namespace

Facts GatherFacts(const Schema& schema, const SeedSources& sources) {
  Evidence evidence(schema);
  for (const std::vector<Path>* paths : {&sources.data_sets, &sources.paths}) {
    for (const Path& path : *paths) {
      if (!IsFolder(path)) {
        evidence.Read(path, !evidence.has_seeds());
        continue;
      }
      for (const Path& file : ListFiles(path)) {
        try {
          evidence.Read(file, !evidence.has_seeds());
        } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): the seed loader says why.
        }
      }
    }
  }
  return evidence.Result();
}

}  // namespace dxp::inline domains
