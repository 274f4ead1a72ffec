#include "fuzzer/state/relative_paths.h"

#include <regex>

#include "harnesses/settings/harness_spec.h"

namespace dxp::state {
namespace {

namespace fs = std::filesystem;

Path Home() {
  const char* home = std::getenv("HOME");
  return home != nullptr ? home : "/";
}

Path Resolved(const Path& folder) {
  std::error_code unknown;
  return fs::weakly_canonical(fs::absolute(folder / ".", unknown), unknown);
}

bool Leaves(const Path& relative) { return relative.empty() || *relative.begin() == ".."; }

bool StartsPath(std::string_view text, size_t at) {
  constexpr std::string_view kBeforePath = " =,:'\"(`";
  if (text[at] != '/' || (at > 0 && kBeforePath.find(text[at - 1]) == std::string_view::npos))
    return false;
  const size_t end = text.find('/', at + 1);
  return end != std::string_view::npos && end > at + 1 && IsFolder(text.substr(at, end - at));
}

// A shell expands ~ at the start of an unquoted word, and our flags do at the start of a value.
bool TildeWorksAfter(std::string_view before) {
  if (before.ends_with('=') || before.ends_with(',')) return true;
  return before.empty() || (before.ends_with(' ') && before.find('\'') == std::string_view::npos);
}

}  // namespace

std::string StoredPath(const Path& path, const Path& base) {
  if (path.is_relative()) return path;
  // The file itself may be a link, whose own name is the one that the user knows.
  const Path place = Resolved(path.parent_path()) / path.filename();
  const Path home = Resolved(Home());
  const Path from_home = place.lexically_relative(home);
  if (!Leaves(from_home) && Leaves(Resolved(base).lexically_relative(home))) return "~" / from_home;
  return place.lexically_relative(Resolved(base));
}

std::string StoredSource(const std::string& source) {
  if (!IsCommand(source)) {
    ModelSpec model;
    SetSource(source, model);
    return StoredPath(model.path) + source.substr(model.path.size());
  }
  static const std::regex kPath(R"((^cmd:|[\s='"])(/[^\s'";|&]+))");
  std::string stored;
  std::string rest = source;
  for (std::smatch found; std::regex_search(rest, found, kPath); rest = found.suffix()) {
    const std::string path = StoredPath(found.str(2));
    // A shell looks for a bare name on its PATH.
    stored +=
        found.prefix().str() + found.str(1) + (Path(path).has_parent_path() ? "" : "./") + path;
  }
  return stored + rest;
}

Path LocatePath(const std::string& stored, const Path& base) {
  return stored.starts_with("~/") ? Home() / stored.substr(2) : base / stored;
}

std::string WithRelativePaths(std::string_view text) {
  const std::string home = Home() / "";
  std::string result;
  for (size_t at = 0; at < text.size();) {
    if (!StartsPath(text, at)) {
      result += text[at++];
      continue;
    }
    const std::string_view rest = text.substr(at);
    std::error_code unknown;
    Path shared = fs::current_path(unknown);
    std::string way;
    for (; shared.has_relative_path() && !rest.starts_with((shared / "").string());
         shared = shared.parent_path()) {
      way += "../";
    }
    const size_t length = std::max<size_t>((shared / "").string().size(), 1);
    if (length == 1 && home.size() > 1 && rest.starts_with(home) && TildeWorksAfter(result)) {
      result += "~/";
      at += home.size();
    } else {
      result += way.empty() ? "./" : way;
      at += length;
    }
  }
  return result;
}

}  // namespace dxp::state
