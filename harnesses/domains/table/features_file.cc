#include "harnesses/domains/table/features_file.h"

#include <ranges>
#include <set>

#include "corpus/text.h"
#include "harnesses/domains/table/feature_line.h"

namespace dxp {
namespace {

std::string TextOf(const Path& file) { return TableText(ReadFile(file), file.string()); }

bool HasNames(const std::optional<Header>& header) {
  return header && header->places[0] != kAbsent;
}

// Some lines of the first few files that hold text.
std::vector<std::string> TopLines(const std::vector<Path>& seeds) {
  constexpr size_t kEnough = 1000;
  std::vector<std::string> lines;
  for (const Path& path : seeds) {
    std::error_code unknown;
    const bool folder = std::filesystem::is_directory(path, unknown);
    for (const Path& file : folder ? ListFiles(path) : std::vector{path}) {
      try {
        const std::string text = TextOf(file);
        for (const auto line : std::views::split(text, '\n')) {
          lines.emplace_back(Trim({line.begin(), line.end()}));
          if (lines.size() == kEnough) return lines;
        }
      } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): the seed loader says why.
      }
    }
  }
  return lines;
}

void WarnOfUnknownKeys(const Header& header, const Messages& messages) {
  for (size_t i = 0; i < header.cells.size(); ++i) {
    if (header.cells[i].empty() || std::ranges::count(header.places, i) > 0) continue;
    messages.warning(fmt::format("{}: `{}` is ignored. The keys are {}.", header.rows.Where(),
                                 header.cells[i], fmt::join(FeatureKeys(), ", ")));
  }
}

// Only a column that lies far from 0 gains by an offset; in any other it would blur small numbers.
Exact OffsetOf(const Column& column) {
  constexpr double kFar = 16;
  if (column.is_choice() || !column.mean || !column.std) return 0;
  if (std::abs(*column.mean) < kFar * std::max(1.0, *column.std)) return 0;
  const Exact step = column.step.value_or(1);
  return std::round(*column.mean / step) * step;
}

// A forgotten mean would have one column reach the models unscaled.
void CheckMeans(const Schema& schema) {
  const auto lacks = [](const Column& column) { return column.std && !column.mean; };
  const auto odd = std::ranges::find_if(schema.columns, lacks);
  if (odd == schema.columns.end() || !schema.standardises()) return;
  throw InputError("{}: `{}` has a std but no mean, unlike other columns. Give both or neither.",
                   schema.file, odd->name);
}

}  // namespace

bool DescribesColumns(const Path& file, const std::vector<Path>& seeds) {
  const std::string text = TextOf(file);
  const std::optional<Header> header = FindHeader(text, file.string(), FeatureKeys());
  if (!header) return false;
  const size_t keys = FeatureKeys().size() - std::ranges::count(header->places, kAbsent);
  if (keys > 1 || (HasNames(header) && CountFilled(header->cells) > 1)) return true;
  if (!HasNames(header)) return false;

  // One column with `name` in it. In a set's list, that word may be a feature like any other.
  std::set<std::string> names;
  CsvReader rows = header->rows;
  for (Cells cells; rows.Next(cells);) names.insert(cells[0]);
  const std::vector<std::string> lines = TopLines(seeds);
  if (lines.empty()) return NameKey(Bare(Split(Trim(text), '\n')[0])) == "name";
  const auto is_name = [&](const std::string& line) { return names.contains(line); };
  if (std::ranges::count(lines, "name") > 0 && !names.contains("name")) return false;
  return names.size() == 1 || std::ranges::none_of(lines, is_name);
}

Schema ReadFeaturesFile(const Path& file, const Messages& messages) {
  Schema schema{file.string()};
  const std::string text = TextOf(file);
  std::optional<Header> header = FindHeader(text, schema.file, FeatureKeys());
  if (!HasNames(header)) {
    throw InputError(
        "{} has no `name` column. A table's features file starts with a header such as "
        "name,change,mean,std, and has a line for each column.",
        schema.file);
  }
  WarnOfUnknownKeys(*header, messages);
  const Notation notation(header->rows, NumericPlaces(*header));
  std::set<std::string> seen;
  for (Cells cells; header->rows.Next(cells);) {
    if (cells == header->cells || (CountFilled(cells) == 1 && cells[0].starts_with('#'))) continue;
    const FeatureLine line(*header, cells, notation);
    if (!seen.insert(line.name()).second) line.Fail("name", "is listed twice");
    schema.names.push_back(line.name());
    std::optional<Column> column = line.ToColumn();
    if (!column) continue;
    column->first = schema.columns.empty() ? 0 : schema.width();
    column->offset = OffsetOf(*column);
    schema.columns.push_back(std::move(*column));
  }
  if (schema.columns.empty()) throw InputError("{} lists no columns for the models.", schema.file);
  CheckMeans(schema);
  return schema;
}

}  // namespace dxp
