// torchvision numbers the classes by their folders' sorted names. So every class gets a folder, and
// its name starts with its number, padded with zeros.

#include <set>

#include "corpus/formats/png.h"
#include "corpus/text.h"
#include "fuzzer/export/examples.h"

namespace dxp {
namespace {

namespace fs = std::filesystem;

// It lists the images, which tells a later export that they are ours to replace.
constexpr const char* kList = "dxp-export.csv";

// Git and most archivers drop empty folders, and that would renumber the classes.
constexpr const char* kKeeper = "class.txt";

Cells ClassFolders(const Review& review) {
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

std::set<Path> ListedIn(const Path& folder) {
  std::set<Path> files;
  std::error_code unknown;
  if (!fs::exists(folder / kList, unknown)) return files;
  const std::string text = ReadText(folder / kList);
  CsvReader rows(text, ',', folder / kList);
  for (Cells cells; rows.Next(cells);) files.insert(folder / Bare(cells[0]));
  files.insert(folder / kList);
  return files;
}

void RemoveStale(const Path& folder, const std::set<Path>& wanted) {
  for (const Path& file : ListFiles(folder)) {
    if (wanted.contains(file) || file.filename() == kList) continue;
    std::error_code error;
    fs::remove(file, error);
    if (error) throw InputError("cannot remove {}: {}.", file.string(), error.message());
    if (file.parent_path() / "" != folder / "") fs::remove(file.parent_path(), error);  // If empty.
  }
}

}  // namespace

void CheckImageFolder(const Path& folder) {
  std::error_code unknown;
  if (!fs::exists(folder, unknown)) return;
  const std::set<Path> ours = ListedIn(folder);
  for (const Path& file : ListFiles(folder)) {
    if (ours.contains(file) || (!ours.empty() && file.filename() == kKeeper)) continue;
    throw InputError("{} is not from an export. Give -export a new or empty folder.",
                     file.string());
  }
}

void WriteImageFolder(const Review& review, const std::vector<Example>& examples,
                      const Path& folder) {
  const Cells classes = ClassFolders(review);
  Cells header = TargetNames(review);
  header.insert(header.begin(), {"file", "seed"});
  std::string list = CsvLine(header);
  std::vector<Path> images;
  std::set<Path> wanted;
  for (const std::string& name : classes) wanted.insert(folder / name / kKeeper);
  for (const Example& example : examples) {
    const Path place = classes.empty() ? "" : classes[example.label];
    const std::string stem = example.source->file.stem();
    Path name = place / (stem + ".png");
    for (int copy = 2; !wanted.insert(folder / name).second; ++copy)
      name = place / fmt::format("{}-{}.png", stem, copy);
    images.push_back(folder / name);
    Cells cells = TargetCells(example);
    cells.insert(cells.begin(), {name.string(), example.source->seed});
    list += CsvLine(cells);
  }

  // In this order, the list names every image that is there, whenever the export is cut short.
  CreateFolder(folder);
  RemoveStale(folder, wanted);
  WriteFile(folder / kList, list);
  for (size_t label = 0; label < classes.size(); ++label) {
    CreateFolder(folder / classes[label]);
    WriteFile(
        folder / classes[label] / kKeeper,
        (review.class_names.empty() ? std::to_string(label) : review.class_names[label]) + '\n');
  }
  const Shape& shape = review.space.shape;
  for (size_t i = 0; i < examples.size(); ++i) {
    const Values values = review.open(*examples[i].source).values;
    WriteFile(images[i],
              EncodePng({{shape[0], shape[1], shape[2], {values.begin(), values.end()}}}));
  }
}

}  // namespace dxp
