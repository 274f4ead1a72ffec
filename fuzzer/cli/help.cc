#include "corpus/base/text.h"
#include "fuzzer/cli/flags.h"
#include "fuzzer/cli/usage.h"

namespace dxp {
namespace {

// A term, and its meaning wrapped in a column that starts after `indent` letters.
std::string Entry(const std::string& term, std::string_view meaning, size_t indent) {
  constexpr size_t kWidth = 99;
  std::string text;
  std::string line = fmt::format("{:<{}}", "  " + term, indent);
  for (const std::string& word : Split(meaning, ' ')) {
    if (line.size() + word.size() >= kWidth) {
      text += line + '\n';
      line.assign(indent, ' ');
    }
    line += ' ' + word;
  }
  return text + line + '\n';
}

}  // namespace

std::string Help() {
  constexpr size_t kFlagIndent = 28;
  constexpr size_t kCodeIndent = 5;
  std::vector<std::string> first(std::size(kFirstFlags));
  std::string topics;
  for (const FlagGroup& group : FlagGroups()) {
    std::string entries;
    for (const Flag& flag : group.flags) {
      const size_t place = std::ranges::find(kFirstFlags, flag.name) - std::begin(kFirstFlags);
      (place < first.size() ? first[place] : entries) +=
          Entry('-' + flag.name + '=' + flag.value, flag.help, kFlagIndent);
    }
    if (!entries.empty()) topics += '\n' + group.title + '\n' + entries;
  }
  std::string text = fmt::format("dxp-fuzz {}.\n\n{}\n{}\nFlags for a first run\n{}", kPurpose,
                                 kFirstExample, kFirstExplanation, fmt::join(first, ""));
  text += "\nExit codes\n";
  for (const auto& [code, meaning] : kExitCodes)
    text += Entry(std::string(code), meaning, kCodeIndent);
  text += fmt::format("\n{}\nCommands\n", kExitRules);
  for (const auto& [arguments, meaning] : kCommands)
    text += fmt::format("  dxp-fuzz {:<49}{}\n", arguments, meaning);
  text += fmt::format("\n{}{}\nMore examples\n", kDescription, topics);
  for (const std::string_view example : kExamples) text += fmt::format("  dxp-fuzz {}\n", example);
  return fmt::format("{}\n{}", text, kFlagRules);
}

std::string Version() { return "dxp-fuzz " DXP_VERSION; }

}  // namespace dxp
