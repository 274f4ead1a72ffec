#include "corpus/base/shared_files.h"

#include <fstream>

namespace dxp::inline base {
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

std::vector<std::string> Tail::Read(const Path& file) {
  std::ifstream stream(file, std::ios::binary | std::ios::ate);
  if (!stream) return {};
  if (stream.tellg() < static_cast<std::streamoff>(offset_)) offset_ = 0;
  stream.seekg(static_cast<std::streamoff>(offset_));
  std::vector<std::string> lines;
  for (std::string line; std::getline(stream, line) && !stream.eof();) {
    // NFS may show zeros where a write has yet to arrive.
    if (line.find('\0') != std::string::npos) break;
    offset_ += line.size() + 1;
    lines.push_back(std::move(line));
  }
  return lines;
}

}  // namespace dxp::inline base
