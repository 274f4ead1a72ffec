#include "fuzzer/triage/stored_path.h"

#include <regex>

#include "harnesses/settings/harness_spec.h"

namespace dxp {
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

}  // namespace dxp
