#include "harnesses/domains/table/table_domain.h"

#include "harnesses/domains/table/features_file.h"
#include "harnesses/domains/table/row_constraint.h"
#include "harnesses/domains/table/table_codec.h"

namespace dxp::inline domains {
namespace {

constexpr double kUsualMaxChange = 2;

std::optional<double> BoundOf(const HarnessSpec& spec, const std::string& name) {
  return spec.bounds.contains(name) ? std::optional(spec.bounds.at(name)) : std::nullopt;
}

std::unique_ptr<Constraint> MakeRowConstraint(const std::string& name, const HarnessSpec& spec,
                                              const Schema& schema, const Facts& facts) {
  if (name == "protected") return MakeProtectedConstraint(schema, facts);
  if (name == "columns") {
    return MakeColumnsConstraint(schema, facts,
                                 BoundOf(spec, "max_change").value_or(kUsualMaxChange),
                                 BoundOf(spec, "max_total_change"));
  }
  throw InputError(
      "the constraint `{}` is not for tables. Use `columns`, with -max_change=N, or `protected`.",
      name);
}

void Standardise(const Schema& schema, Preprocessing& steps) {
  if (!schema.standardises()) return;
  steps.mean.assign(schema.width(), 0);
  steps.std.assign(schema.width(), 1);
  for (const Column& column : schema.columns) {
    if (!column.mean) continue;
    steps.mean[column.first] = *column.mean;
    // A constant column is only centred, as scikit-learn does it.
    if (*column.std > 0) steps.std[column.first] = *column.std;
  }
}

// The offsets are already off the values, so they come off the means too.
void AllowForOffsets(const Schema& schema, Preprocessing& steps) {
  for (const Column& column : schema.columns) {
    if (column.offset == 0) continue;
    if (steps.mean.size() <= 1)
      steps.mean = std::vector(schema.width(), steps.mean.empty() ? 0 : steps.mean[0]);
    if (steps.mean.size() != schema.width()) return;  // The preprocessor refuses it.
    steps.mean[column.first] -= column.offset * steps.scale.value_or(1);
  }
}

}  // namespace

bool IsTable(const InputSpec& input, const SeedSources& sources) {
  if (!input.kind.empty()) return input.kind == "table";
  std::vector<Path> seeds = sources.data_sets;
  seeds.insert(seeds.end(), sources.paths.begin(), sources.paths.end());
  return !input.features.empty() && DescribesColumns(input.features, seeds);
}

NamedDomain LoadTableDomain(const HarnessSpec& spec, const SeedSources& sources,
                            const Messages& messages) {
  if (spec.input.features.empty()) {
    throw InputError(
        "a table needs -features=FILE: a CSV with the header name,change,mean,std and a line for "
        "each column, in the models' order.");
  }
  const Schema schema = ReadFeaturesFile(spec.input.features, messages);
  const Facts facts = GatherFacts(schema, sources);
  NamedDomain domain;
  domain.space = {.kind = InputKind::kTable,
                  .shape = {static_cast<int64_t>(schema.width())},
                  .low = -INFINITY,
                  .high = INFINITY,
                  .whole = false,
                  .codec = MakeTableCodec(schema, facts, messages)};
  for (const std::string& name : spec.constraints.empty() ? Cells{"columns"} : spec.constraints)
    domain.constraints.push_back(MakeRowConstraint(name, spec, schema, facts));
  domain.prepare = [schema](ModelSpec& model) {
    Preprocessing& steps = model.preprocessing;
    if (steps.mean.empty() && steps.std.empty()) Standardise(schema, steps);
    AllowForOffsets(schema, steps);
  };
  return domain;
}

}  // namespace dxp::inline domains
