// torchvision numbers the classes by their folders' sorted names. So every class gets a folder, and
// its name starts with its number, padded with zeros.

#include <set>

#include "corpus/formats/png.h"
#include "fuzzer/output/export.h"
#include "fuzzer/output/own_files.h"
#include "fuzzer/state/relative_paths.h"

namespace dxp::output {
namespace {

namespace fs = std::filesystem;

constexpr const char* kList = "dxp-export.csv";

// Git and most archivers drop empty folders, and that would renumber the classes.
constexpr const char* kKeeper = "class.txt";

Cells ClassFolders(const analysis::Review& review) {
  constexpr size_t kLongestName = 48;
  const auto is_unsafe = [](unsigned char letter) { return std::isalnum(letter) == 0; };
  Cells folders;
  for (int label = 0; review.has_classes && label < review.classes; ++label) {
    std::string name = review.class_names.empty() ? "" : '_' + review.class_names[label];
    std::ranges::replace_if(name, is_unsafe, '_');
    folders.push_back(fmt::format("{:0{}}{}", label, std::to_string(review.classes - 1).size(),
                                  name.substr(0, kLongestName)));
  }
  return folders;
}

void RemoveStale(const Path& folder, const std::set<Path>& wanted) {
  for (const Path& file : ListFiles(folder)) {
    if (wanted.contains(file.lexically_relative(folder))) continue;
    std::error_code error;
    fs::remove(file, error);
    if (error) throw InputError("cannot remove {}: {}.", file.string(), error.message());
    if (file.parent_path() / "" != folder / "") fs::remove(file.parent_path(), error);  // If empty.
  }
}

}  // namespace

void CheckImageFolder(const Path& folder) {
  std::error_code unknown;
  if (!Exists(folder)) return;
  const Receipts receipts(folder);
  for (const Path& file : ListFiles(folder)) {
    // An export holds no links, so what lies behind one is not its own.
    const bool linked =
        fs::is_symlink(file, unknown) ||
        (file.parent_path() / "" != folder / "" && fs::is_symlink(file.parent_path(), unknown));
    if (linked || !receipts.Has(file.lexically_relative(folder), ContentToReplace(file, "export")))
      RefuseToReplace(file, "export");
  }
}

void WriteImageFolder(const analysis::Review& review, const std::vector<Example>& examples,
                      const Path& folder) {
  const Cells classes = ClassFolders(review);
  Cells header = TargetNames(review);
  header.insert(header.begin(), {"file", "seed"});
  std::string list = CsvLine(header);
  std::vector<std::pair<Path, std::string>> files;
  std::set<Path> wanted = {kList};
  for (size_t label = 0; label < classes.size(); ++label) {
    const std::string name =
        review.class_names.empty() ? std::to_string(label) : review.class_names[label];
    wanted.insert(files.emplace_back(Path(classes[label]) / kKeeper, name + '\n').first);
  }
  std::vector<Path> images;
  for (const Example& example : examples) {
    const Path place = classes.empty() ? "" : classes[example.label];
    const std::string stem = example.source->file.stem();
    Path name = place / (stem + ".png");
    for (int copy = 2; !wanted.insert(name).second; ++copy)
      name = place / fmt::format("{}-{}.png", stem, copy);
    images.push_back(name);
    Cells cells = TargetCells(example);
    cells.insert(cells.begin(), {name.string(), state::WithRelativePaths(example.source->seed)});
    list += CsvLine(cells);
  }
  files.emplace_back(kList, std::move(list));

  CreateFolder(folder);
  RemoveStale(folder, wanted);
  Receipts receipts(folder);
  constexpr size_t kFilesInMemory = 256;
  const Shape& shape = review.space.shape;
  for (size_t i = 0; i < examples.size(); ++i) {
    const Values values = review.open(*examples[i].source).values;
    files.emplace_back(images[i],
                       EncodePng({{shape[0], shape[1], shape[2], {values.begin(), values.end()}}}));
    if (files.size() >= kFilesInMemory) receipts.Write(std::exchange(files, {}));
  }
  receipts.Write(files);
}

}  // namespace dxp::output
