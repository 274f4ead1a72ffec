
#include "fuzzer/state/replay_command.h"

#include <cerrno>

#include "corpus/base/text.h"
#include "fuzzer/state/relative_paths.h"

namespace dxp::state {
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

std::vector<std::string> StoredFlags(config::HarnessConfig config) {
  for (std::string& source : config.models) source = StoredSource(source);
  config.harness = StoredPath(config.harness);
  config.preprocess = StoredPath(config.preprocess);
  config.features = StoredPath(config.features);
  config.tokenizer = StoredPath(config.tokenizer);
  return VerdictFlags(config);
}

std::vector<std::string> VerdictFlags(const config::HarnessConfig& config) {
  std::vector<std::string> words;
  const auto add = [&](const char* name, const auto& values) {
    if (!std::empty(values)) words.push_back(fmt::format("-{}={}", name, fmt::join(values, ",")));
  };
  add("models", config.models);
  if (!config.harness.empty()) add("harness", std::array{config.harness});
  if (!config.preprocess.empty()) add("preprocess", std::array{config.preprocess});
  if (!config.features.empty()) add("features", std::array{config.features});
  if (!config.tokenizer.empty()) add("tokenizer", std::array{config.tokenizer});
  if (config.sample_rate > 0) add("sample_rate", std::array{config.sample_rate});
  if (config.confidence) add("confidence", std::array{*config.confidence});
  if (!config.oracle.empty()) add("oracle", std::array{config.oracle});
  if (config.tolerance) add("tolerance", std::array{*config.tolerance});
  if (config.top_k > 0) add("top_k", std::array{config.top_k});
  if (config.scale) add("scale", std::array{*config.scale});
  add("mean", config.mean);
  add("std", config.std);
  if (config.min_margin != config::HarnessConfig().min_margin)
    add("min_margin", std::array{config.min_margin});
  return words;
}

std::string ReplayCommand(const config::HarnessConfig& config, const Path& artifact) {
  std::vector<std::string> words = VerdictFlags(config);
  std::ranges::transform(words, words.begin(), ShellWord);
  words.insert(words.begin(), {ShellWord(program_invocation_name), FileWord(artifact)});
  return fmt::to_string(fmt::join(words, " "));
}

}  // namespace dxp::state
