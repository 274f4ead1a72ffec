#include "fuzzer/report/replay_command.h"

#include <cerrno>

#include "corpus/text.h"

namespace dxp {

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
  words.insert(words.begin(), {program_invocation_name, artifact.string()});
  std::ranges::transform(words, words.begin(), ShellWord);
  return fmt::to_string(fmt::join(words, " "));
}

}  // namespace dxp
