#include "fuzzer/report/replay_command.h"

#include <cerrno>

#include "corpus/base/text.h"
#include "fuzzer/triage/stored_path.h"

namespace dxp {
namespace {

// The console shows no control character, but the shell's wildcard finds the file all the same.
std::string FileWord(const Path& file) {
  const std::string path = (file.native().starts_with('-') ? "./" : "") + file.string();
  std::string word;
  std::string part;
  for (const unsigned char letter : path) {
    if (std::iscntrl(letter) == 0) {
      part += static_cast<char>(letter);
    } else {
      word += ShellWord(std::exchange(part, "")) + '?';
    }
  }
  return word + ShellWord(part);
}

}  // namespace

Options WithStoredPaths(Options options) {
  for (std::string& source : options.models) source = StoredSource(source);
  options.harness = StoredPath(options.harness);
  options.features = StoredPath(options.features);
  return options;
}

std::vector<std::string> VerdictFlags(const Options& options) {
  std::vector<std::string> words;
  const auto add = [&](const char* name, const auto& values) {
    if (!std::empty(values)) words.push_back(fmt::format("-{}={}", name, fmt::join(values, ",")));
  };
  add("models", options.models);
  if (!options.harness.empty()) add("harness", std::array{options.harness});
  if (!options.features.empty()) add("features", std::array{options.features});
  if (!options.oracle.empty()) add("oracle", std::array{options.oracle});
  if (options.tolerance) add("tolerance", std::array{*options.tolerance});
  if (options.top_k > 0) add("top_k", std::array{options.top_k});
  if (options.scale) add("scale", std::array{*options.scale});
  add("mean", options.mean);
  add("std", options.std);
  if (options.min_margin != Options().min_margin) add("min_margin", std::array{options.min_margin});
  return words;
}

std::string ReplayCommand(const Options& options, const Path& artifact) {
  std::vector<std::string> words = VerdictFlags(options);
  std::ranges::transform(words, words.begin(), ShellWord);
  words.insert(words.begin(), {ShellWord(program_invocation_name), FileWord(artifact)});
  return fmt::to_string(fmt::join(words, " "));
}

}  // namespace dxp
