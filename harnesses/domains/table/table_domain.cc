#include "harnesses/domains/table/table_domain.h"

#include "harnesses/domains/table/features_file.h"
#include "harnesses/domains/table/row_constraint.h"
#include "harnesses/domains/table/table_codec.h"

namespace dxp::inline domains {
namespace {

// With a features file. Without one, nothing but the seeds' range says what is valid.
constexpr double kUsualMaxChange = 2;

// A bound on the total already keeps a change small.
double UsualColumns(const HarnessSpec& spec, const Schema& schema) {
  const auto all = static_cast<double>(schema.columns.size());
  return spec.bounds.contains("max_total_change") ? all : std::max(3.0, std::ceil(all / 10));
}

Schema SchemaOfInputs(const Consumer& model) {
  Schema schema{model.spec.path};
  for (const Field& input : model.port.inputs) {
    const bool whole = input.type.find("int") != std::string::npos;
    const size_t first = schema.columns.empty() ? 0 : schema.width();
    schema.columns.push_back({.name = input.name,
                              .type = !input.categories.empty() ? ColumnType::kCategorical
                                      : input.type == "bool"    ? ColumnType::kBoolean
                                      : whole                   ? ColumnType::kWhole
                                                                : ColumnType::kInferred,
                              .categories = input.categories,
                              .one_hot = !input.categories.empty(),
                              .first = first});
    schema.names.push_back(input.name);
  }
  return schema;
}

std::vector<Field> FieldsOf(const Schema& schema) {
  std::vector<Field> fields;
  for (const Column& column : schema.columns) {
    Field& field = fields.emplace_back(column.name, Shape{1, 1});
    if (!column.one_hot) continue;
    field.type = "string";
    field.categories = column.categories;
  }
  return fields;
}

std::unique_ptr<Constraint> MakeRowConstraint(const std::string& name, const HarnessSpec& spec,
                                              const Schema& schema, const Facts& facts) {
  if (name == "protected") return MakeProtectedConstraint(schema, facts);
  if (name == "columns") {
    return MakeColumnsConstraint(
        schema, facts,
        BoundOf(spec, "max_change")
            .value_or(spec.input.features.empty() ? INFINITY : kUsualMaxChange),
        BoundOf(spec, "max_total_change"),
        BoundOf(spec, "max_columns").value_or(UsualColumns(spec, schema)));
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

bool TakesColumns(const Port& port) {
  return !port.inputs.empty() && std::ranges::all_of(port.inputs, [](const Field& input) {
    return std::ranges::count(input.shape, 1) == std::ssize(input.shape);
  });
}

NamedDomain LoadTableDomain(const HarnessSpec& spec, const Consumer& reference,
                            const SeedSources& sources, const Messages& messages) {
  if (spec.input.features.empty() && !TakesColumns(reference.port)) {
    throw InputError(
        "a table needs -features=FILE: a CSV with the header name,change,mean,std and a line for "
        "each column, in the models' order.");
  }
  const Schema schema = spec.input.features.empty()
                            ? SchemaOfInputs(reference)
                            : ReadFeaturesFile(spec.input.features, messages);
  const Facts facts = GatherFacts(schema, sources);
  NamedDomain domain;
  domain.space = {.kind = InputKind::kTable,
                  .shape = {static_cast<int64_t>(schema.width())},
                  .low = -INFINITY,
                  .high = INFINITY,
                  .whole = false,
                  .codec = MakeTableCodec(schema, facts, messages),
                  .fields = FieldsOf(schema)};
  domain.example = ValuesOf(schema, std::vector<Exact>(schema.columns.size()));
  for (const std::string& name : spec.constraints.empty() ? Cells{"columns"} : spec.constraints)
    domain.constraints.push_back(MakeRowConstraint(name, spec, schema, facts));
  if (domain.constraints[0]->name() == "columns" &&
      BoundOf(spec, "max_columns").value_or(INFINITY) >= schema.columns.size()) {
    HarnessSpec unlimited = spec;
    unlimited.bounds["max_columns"] = INFINITY;
    domain.of_whole_rows = MakeRowConstraint("columns", unlimited, schema, facts);
  }
  domain.prepare = [schema](Preprocessing& steps) {
    if (steps.mean.empty() && steps.std.empty()) Standardise(schema, steps);
    AllowForOffsets(schema, steps);
  };
  return domain;
}

}  // namespace dxp::inline domains
