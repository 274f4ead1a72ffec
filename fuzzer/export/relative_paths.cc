#include "fuzzer/export/relative_paths.h"

#include "corpus/base/files.h"

namespace dxp {
namespace {

namespace fs = std::filesystem;

bool StartsPath(std::string_view text, size_t at) {
  constexpr std::string_view kBeforePath = " =,:'\"(`";
  if (text[at] != '/' || (at > 0 && kBeforePath.find(text[at - 1]) == std::string_view::npos))
    return false;
  const size_t end = text.find('/', at + 1);
  std::error_code unknown;
  return end != std::string_view::npos && end > at + 1 &&
         fs::is_directory(text.substr(at, end - at), unknown);
}

// A shell expands ~ at the start of an unquoted word, and our flags do at the start of a value.
bool TildeWorksAfter(std::string_view before) {
  if (before.ends_with('=') || before.ends_with(',')) return true;
  return before.empty() || (before.ends_with(' ') && before.find('\'') == std::string_view::npos);
}

}  // namespace

std::string WithRelativePaths(std::string_view text) {
  const char* variable = std::getenv("HOME");
  const std::string home = Path(variable != nullptr ? variable : "/") / "";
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

}  // namespace dxp
