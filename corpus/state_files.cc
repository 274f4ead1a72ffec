#include "corpus/state_files.h"

namespace dxp {
namespace {

bool IsSuffix(std::string_view text) {
  if (text.empty()) return true;
  if (!text.starts_with('.')) return false;
  text.remove_prefix(text.starts_with(".spare") ? 6 : 1);
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

}  // namespace

std::vector<Path> FilesOfShards(const Path& stem, std::string_view ending) {
  const Path folder = stem.parent_path();
  const std::string start = stem.filename();
  std::vector<Path> files;
  std::error_code unknown;
  for (const auto& entry :
       std::filesystem::directory_iterator(folder.empty() ? "." : folder, unknown)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with(start)) continue;
    const std::string_view rest = std::string_view(name).substr(start.size());
    if (rest.ends_with(ending) && IsSuffix(rest.substr(0, rest.size() - ending.size())))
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
