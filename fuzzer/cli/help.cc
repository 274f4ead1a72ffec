#include "corpus/text.h"
#include "fuzzer/cli/flags.h"
#include "fuzzer/cli/usage.h"

namespace dxp {
namespace {

std::string Entry(const Flag& flag) {
  constexpr size_t kIndent = 28;
  constexpr size_t kWidth = 99;
  std::string text;
  std::string line = fmt::format("{:<{}}", fmt::format("  -{}={}", flag.name, flag.value), kIndent);
  for (const std::string& word : Split(flag.help, ' ')) {
    if (line.size() + word.size() >= kWidth) {
      text += line + '\n';
      line.assign(kIndent, ' ');
    }
    line += ' ' + word;
  }
  return text + line + '\n';
}

}  // namespace

std::string Help() {
  std::string text = fmt::format("dxp-fuzz {}.\n\n", kPurpose);
  for (const auto& [arguments, meaning] : kCommands)
    text += fmt::format("  dxp-fuzz {:<49}{}\n", arguments, meaning);
  text += fmt::format("\n{}", kDescription);
  for (const FlagGroup& group : FlagGroups()) {
    text += '\n' + group.title + '\n';
    for (const Flag& flag : group.flags) text += Entry(flag);
  }
  text += "\nExamples\n";
  for (const std::string_view example : kExamples) text += fmt::format("  dxp-fuzz {}\n", example);
  text += "\nExit codes\n";
  for (const auto& [code, meaning] : kExitCodes) text += fmt::format("  {:<4}{}\n", code, meaning);
  return fmt::format("{}\n{}", text, kFlagRules);
}

std::string Version() { return "dxp-fuzz " DXP_VERSION; }

}  // namespace dxp
