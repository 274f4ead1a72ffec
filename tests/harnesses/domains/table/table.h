#pragma once

#include "corpus/formats/csv.h"
#include "harnesses/constraints.h"
#include "tests/support/files.h"

namespace dxp {

// The domain of a features file and one file of seeds, both given as text.
struct Table {
  Table(const std::string& features, const std::string& seeds, HarnessSpec spec = {}) {
    const TemporaryFolder folder;
    spec.input = {.kind = "table", .features = folder / "features.csv"};
    WriteFile(spec.input.features, features);
    WriteFile(folder / "rows.csv", seeds);
    const Messages messages{.warning = [this](const std::string& text) { warnings += text; }};
    domain = *LoadNamedDomain(spec, {Consumer()}, {.data_sets = {folder / "rows.csv"}}, messages);
    rows = Decode(seeds);
  }
  Table(const Table&) = delete;
  Table& operator=(const Table&) = delete;

  const Codec& codec() const { return *domain.space.codec; }
  const Constraint& constraint() const { return *domain.constraints[0]; }

  std::vector<Input> Decode(const std::string& text) const {
    std::vector<Input> inputs;
    for (Record& record : codec().Decode(text, "rows.csv", "rows.csv", SIZE_MAX))
      inputs.push_back(std::move(record.input));
    return inputs;
  }

  // The changes at one corner of a row's region.
  Cells Corner(size_t row, Point Box::* corner) const {
    const std::unique_ptr<Region> region = constraint().Open(rows[row].origin.root, {});
    Input input{{}, region->origin()};
    region->Render(region->box().*corner, input.values);
    return codec().Changes(input);
  }

  std::string warnings;
  NamedDomain domain;
  std::vector<Input> rows;
};

}  // namespace dxp
