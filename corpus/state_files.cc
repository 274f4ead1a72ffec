#include "corpus/state_files.h"

namespace dxp {

std::vector<Path> FilesOfShards(const Path& stem, std::string_view ending) {
  const Path folder = stem.parent_path();
  const std::string start = stem.filename();
  std::vector<Path> files;
  std::error_code unknown;
  for (const auto& entry :
       std::filesystem::directory_iterator(folder.empty() ? "." : folder, unknown)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with(start) || name.ends_with(".tmp")) continue;
    const std::string_view rest = std::string_view(name).substr(start.size());
    if (rest == ending || (rest.starts_with('.') && rest.ends_with(ending)))
      files.push_back(folder / name);
  }
  std::ranges::sort(files);
  return files;
}

bool ReadState(const Path& file, int version, const Messages& messages,
               const std::function<void(const Json&)>& take) {
  int found = 0;
  try {
    const Json state = Json::parse(ReadFile(file));
    found = state.at("version");
    if (found <= version) take(state);
  } catch (const InputError& error) {
    messages.warning(std::string(error.what()) + " It is left out.");
    return false;
  } catch (const Json::exception&) {
    messages.warning(file.string() + " is damaged, and is left out.");
    return false;
  }
  if (found > version)
    throw InputError("{} has version {}. Use a later dxp-fuzz.", file.string(), found);
  return true;
}

}  // namespace dxp
