#include "fuzzer/export/export.h"

#include "corpus/text.h"
#include "fuzzer/commands/outputs.h"
#include "fuzzer/export/examples.h"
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
  CheckImageFolder(path);
  return Format::kImageFolder;
}

}  // namespace

void CheckExport(const Options& options, const Space& space) {
  if (options.export_path.empty()) return;
  const Path path = options.export_path;
  const bool folder = FormatOf(path, space) == Format::kImageFolder;
  PrepareOutput(options, "export", folder ? path / "" : path);
}

void Export(const Review& review, const Path& path) {
  const Format format = FormatOf(path, review.space);
  const std::vector<Example> examples = Vote(review);
  if (format == Format::kImageFolder) {
    WriteImageFolder(review, examples, path);
  } else {
    CreateFolder(path.parent_path());
    WriteFile(path, (format == Format::kCsv ? EncodeCsv : EncodeNpz)(review, examples));
  }
  if (const size_t left = review.cases.size() - examples.size(); left > 0)
    Say("WARNING: the export lacks {} on which no model answers.", Count(left, "finding"));
  Say("Exported {} to {}{}", Count(examples.size(), "finding"), path.string(),
      format == Format::kImageFolder && review.has_classes
          ? "; ImageFolder(root, allow_empty=True) reads it"
          : "");
}

}  // namespace dxp
