#include "fuzzer/export/export.h"

#include "corpus/base/text.h"
#include "fuzzer/commands/outputs.h"
#include "fuzzer/export/examples.h"
#include "fuzzer/export/own_files.h"
#include "fuzzer/report/console.h"

namespace dxp {
namespace {

enum class Format { kImageFolder, kCsv, kNpz };

Format FormatOf(const Path& path, const Space& space) {
  const std::string extension = Lower(path.extension().string());
  if (extension == ".npz") return Format::kNpz;
  if (extension == ".csv") return Format::kCsv;
  std::error_code unknown;
  if (space.kind != InputKind::kImage)
    throw InputError("-export={}: only images go in a folder. Name a .npz or .csv.", path.string());
  if (!extension.empty() && !std::filesystem::is_directory(path, unknown)) {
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
std::string SourcesOfLabels(const Review& review, const std::vector<Example>& examples) {
  if (!review.has_classes || examples.empty()) return "";
  const size_t known = std::ranges::count_if(
      examples, [](const Example& one) { return one.source->true_label.has_value(); });
  if (known == 0) return ", labelled by the models";
  if (known == examples.size()) return ", with true labels";
  return fmt::format(", {} with true labels and {} labelled by the models", Grouped(known),
                     Grouped(examples.size() - known));
}

}  // namespace

void CheckExport(const Options& options, const Space& space) {
  if (options.export_path.empty()) return;
  const Path path = options.export_path;
  const Format format = FormatOf(path, space);
  PrepareOutput(options, "export", format == Format::kImageFolder ? path / "" : path);
  CheckReplaceable(path, format);
}

void Export(const Review& review, const Path& path) {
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
  if (const size_t left = review.cases.size() - examples.size(); left > 0)
    Say("WARNING: the export lacks {} on which no model answers.", Count(left, "finding"));
  Say("Exported {} to {}{}{}", Count(examples.size(), "finding"), path.string(),
      SourcesOfLabels(review, examples),
      format == Format::kImageFolder && review.has_classes
          ? "; ImageFolder(root, allow_empty=True) reads it"
          : "");
}

}  // namespace dxp
