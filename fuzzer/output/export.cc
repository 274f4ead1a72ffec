
#include "fuzzer/output/export.h"

#include "corpus/base/text.h"
#include "fuzzer/output/console.h"
#include "fuzzer/output/own_files.h"
#include "harnesses/domains/table/table_codec.h"

namespace dxp::output {
namespace {

int Majority(const std::vector<analysis::Reply>& replies) {
  if (replies.empty()) return kNoLabel;
  const auto votes = [&](const analysis::Reply& reply) {
    return reply.label == kNoLabel
               ? 0
               : std::ranges::count(replies, reply.label, &analysis::Reply::label);
  };
  return std::ranges::max_element(replies, {}, votes)->label;
}

// The median of each output. Two models cannot outvote each other, so the first one's stand.
Values MedianOutputs(const std::vector<analysis::Reply>& replies) {
  std::vector<const Values*> voters;
  for (const analysis::Reply& reply : replies) {
    if (!reply.outputs.empty() && LabelOf(reply.outputs) != kNoLabel)
      voters.push_back(&reply.outputs);
  }
  if (voters.size() < 3) return voters.empty() ? Values() : *voters[0];
  Values median(voters[0]->size());
  Values column(voters.size());
  for (size_t i = 0; i < median.size(); ++i) {
    std::ranges::transform(voters, column.begin(), [&](const Values* one) { return (*one)[i]; });
    std::ranges::sort(column);
    median[i] = std::midpoint(column[(column.size() - 1) / 2], column[column.size() / 2]);
  }
  return median;
}

Cells InputNames(const Space& space) {
  if (space.kind == InputKind::kSet) return {"features"};
  if (space.kind == InputKind::kText) return {"text"};
  Cells names;
  if (space.kind == InputKind::kTable) {
    for (const Column& column : SchemaOf(space).columns) names.push_back(column.name);
  } else {
    for (int64_t i = 0; i < space.size(); ++i) names.push_back(fmt::format("x{}", i));
  }
  return names;
}

Cells InputCells(const Input& input, const Space& space) {
  if (space.kind == InputKind::kSet) return {fmt::format("{:.0f}", fmt::join(input.values, " "))};
  if (space.kind == InputKind::kText) return {TextOf(input.values)};
  Cells cells;
  if (space.kind != InputKind::kTable) {
    for (const float value : input.values) cells.push_back(fmt::to_string(value));
    return cells;
  }
  const Schema& schema = SchemaOf(space);
  const Root& root = *input.origin.root;
  cells = RowOf(schema, root).cells;
  for (size_t i = 0; i < cells.size(); ++i) {
    const Column& column = schema.columns[i];
    if (column.Differs(input.values, root.values)) cells[i] = column.Spell(input.values, cells[i]);
  }
  return cells;
}

std::string Line(Cells inputs, const Cells& targets) {
  inputs.insert(inputs.end(), targets.begin(), targets.end());
  return CsvLine(inputs);
}

enum class Format { kImageFolder, kCsv, kNpz };

Format FormatOf(const Path& path, const Space& space) {
  const std::string extension = Lower(path.extension().string());
  if (space.kind == InputKind::kSound || space.kind == InputKind::kArrays)
    throw InputError(
        "-export is not for sounds or named arrays, whose artifacts can be trained on as they "
        "are.");
  if (space.kind == InputKind::kText && extension != ".csv")
    throw InputError("-export={}: texts go in a .csv.", path.string());
  if (extension == ".npz") return Format::kNpz;
  if (extension == ".csv") return Format::kCsv;
  if (space.kind != InputKind::kImage)
    throw InputError("-export={}: only images go in a folder. Name a .npz or .csv.", path.string());
  if (!extension.empty() && !IsFolder(path)) {
    throw InputError("-export={} is no .npz or .csv. For a folder of images, end it with /.",
                     path.string());
  }
  return Format::kImageFolder;
}

void CheckReplaceable(const Path& path, Format format) {
  if (format == Format::kImageFolder) return CheckImageFolder(path);
  const std::string present = ContentToReplace(path, "export");
  if (present.empty()) return;
  const Path file = BehindLink(path);
  const bool ours = format == Format::kNpz
                        ? IsSealed(present)
                        : Receipts(file.parent_path()).Has(file.filename(), present);
  if (!ours) RefuseToReplace(path, "export");
}

// ", 30 with their true labels and 11 labelled by the models"
std::string SourcesOfLabels(const analysis::Review& review, const std::vector<Example>& examples) {
  if (!review.has_classes || examples.empty()) return "";
  const size_t known = std::ranges::count_if(
      examples, [](const Example& one) { return one.source->true_label.has_value(); });
  if (known == 0) return ", labelled by the models";
  if (known == examples.size()) return ", with true labels";
  return fmt::format(", {} with true labels and {} labelled by the models", Grouped(known),
                     Grouped(examples.size() - known));
}

}  // namespace

std::vector<Example> ChooseTargets(const analysis::Review& review) {
  if (review.has_positions) {
    throw InputError(
        "-export gives each finding a label or numbers, which the oracle {} has not. Label the "
        "artifacts as you do other inputs.",
        review.oracle);
  }
  // Under these oracles the finding is that the seed's label was given up, perhaps by all models.
  const bool keeps_label = review.oracle == "label" || review.oracle == "fairness";
  std::vector<Example> examples;
  for (const analysis::Case& one : review.cases) {
    if (one.kind == "layer") continue;  // No answer is wrong on it, so it teaches nothing.
    Example example{&one};
    if (review.has_classes) {
      example.label = one.true_label.value_or(keeps_label ? kNoLabel : Majority(one.replies));
      if (example.label == kNoLabel) example.label = one.seed_label;
      if (example.label == kNoLabel) continue;
    } else {
      example.outputs = MedianOutputs(one.replies);
      if (example.outputs.empty()) example.outputs = MedianOutputs(one.seed_replies);
      if (example.outputs.empty()) continue;
    }
    examples.push_back(std::move(example));
  }
  return examples;
}

Cells TargetNames(const analysis::Review& review) {
  if (review.has_classes) return {"label"};
  Cells names;
  for (int i = 0; i < review.classes; ++i) names.push_back(fmt::format("y{}", i));
  return names;
}

Cells TargetCells(const Example& example) {
  if (example.outputs.empty()) return {std::to_string(example.label)};
  Cells cells;
  for (const float output : example.outputs) cells.push_back(fmt::to_string(output));
  return cells;
}

std::string EncodeCsv(const analysis::Review& review, const std::vector<Example>& examples) {
  const Cells inputs = InputNames(review.space);
  Cells targets = TargetNames(review);
  for (std::string& name : targets) {
    while (std::ranges::count(inputs, name) > 0) name.insert(0, "dxp_");
  }
  std::string text = Line(inputs, targets);
  for (const Example& example : examples)
    text += Line(InputCells(review.open(*example.source), review.space), TargetCells(example));
  return text;
}

bool ExportsFolder(const Path& path, const Space& space) {
  return FormatOf(path, space) == Format::kImageFolder;
}

void CheckExportPath(const Path& path, const Space& space) {
  CheckReplaceable(path, FormatOf(path, space));
}

void Export(const analysis::Review& review, const Path& path) {
  const Format format = FormatOf(path, review.space);
  CheckReplaceable(path, format);
  const std::vector<Example> examples = ChooseTargets(review);
  if (format == Format::kImageFolder) {
    WriteImageFolder(review, examples, path);
  } else if (format == Format::kCsv) {
    const Path file = BehindLink(path);
    Receipts(file.parent_path()).Write({{file.filename(), EncodeCsv(review, examples)}});
  } else {
    CreateFolder(path.parent_path());
    WriteFile(BehindLink(path), EncodeNpz(review, examples));
  }
  const size_t of_layers = std::ranges::count(review.cases, "layer", &analysis::Case::kind);
  if (const size_t left = review.cases.size() - of_layers - examples.size(); left > 0)
    Say("WARNING: the export lacks {} on which no model answers.", Count(left, "finding"));
  Say("Exported {} to {}{}{}", Count(examples.size(), "finding"), path.string(),
      SourcesOfLabels(review, examples),
      format == Format::kImageFolder && review.has_classes
          ? "; ImageFolder(root, allow_empty=True) reads it"
          : "");
}

}  // namespace dxp::output
