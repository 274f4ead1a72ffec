#include "corpus/base/text.h"
#include "fuzzer/cli/flags.h"
#include "fuzzer/cli/manual.h"
#include "fuzzer/cli/usage.h"

namespace dxp {
namespace {

// So that a flag can be searched for and copied, and no line is taken for a request.
std::string Roff(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    const bool starts_line = escaped.empty() || escaped.back() == '\n';
    if (letter == '.' && starts_line) escaped += "\\&";
    escaped += letter == '-'    ? "\\-"
               : letter == '\\' ? "\\e"
               : letter == '\'' ? "\\(aq"
               : letter == '`'  ? "\\(ga"
                                : std::string(1, letter);
  }
  return escaped;
}

std::string Item(const std::string& bold, const std::string& rest, std::string_view text) {
  return fmt::format(".TP\n\\fB{}\\fR{}\n{}\n", Roff(bold), Roff(rest), Roff(text));
}

}  // namespace

std::string ManPage() {
  std::string page = fmt::format(
      ".TH DXP\\-FUZZ 1 \"\" \"{}\" \"User Commands\"\n.nh\n.ad l\n.SH NAME\ndxp\\-fuzz \\- "
      "{}\n.SH SYNOPSIS\n",
      Roff(Version()), kPurpose);
  for (const auto& [arguments, meaning] : kCommands)
    page += Item("dxp-fuzz", fmt::format(" {}", arguments), meaning);
  page += ".SH DESCRIPTION\n" + Roff(kDescription) + ".SH OPTIONS\n" + Roff(kFlagRules);
  for (const FlagGroup& group : FlagGroups()) {
    page += fmt::format(".SS {}\n", Roff(group.title));
    for (const Flag& flag : group.flags) page += Item('-' + flag.name, '=' + flag.value, flag.help);
  }
  page += ".SH EXIT STATUS\n";
  for (const auto& [code, meaning] : kExitCodes) page += Item(std::string(code), "", meaning);
  page += ".PP\n" + Roff(kExitRules) + ".SH EXAMPLES\n.nf\n" + Roff(kFirstExample) + ".fi\n.PP\n" +
          Roff(kFirstExplanation);
  for (const std::string_view example : kExamples)
    page += fmt::format(".PP\ndxp\\-fuzz {}\n", Roff(example));
  return page +
         ".SH SEE ALSO\nThe manual is in share/doc/dxp\\-fuzz, under the same prefix as this "
         "page.\n";
}

}  // namespace dxp
