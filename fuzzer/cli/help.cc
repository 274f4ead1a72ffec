#include "fuzzer/cli/help.h"

#include <string_view>

#include "corpus/base/text.h"
#include "fuzzer/cli/flags.h"

namespace dxp::inline cli {
namespace {

// What the help and the man page say beside the flags.

struct Usage {
  std::string_view text;
  std::string_view meaning;
};

constexpr std::string_view kPurpose =
    "tells whether a quantised, converted or retrained neural network is safe to ship";

constexpr std::string_view kFirstExample =
    R"(dxp-fuzz work photos -models=float.onnx,int8.onnx -harness=imagenet \
    -artifact_prefix=found/ -max_total_time=60 -report=report.html
)";

constexpr std::string_view kFirstExplanation =
    R"(This compares int8.onnx with float.onnx layer by layer, on the images in photos/ and on inputs near
them that it searches for. After a minute it says whether the twin is healthy, lossy or faulty.
It saves what it finds in found/, and its progress in work/. To try it out, use -demo=demo.
)";

// The help shows these first, in this order.
constexpr std::string_view kFirstFlags[] = {
    "models", "seed_inputs",    "labels",          "harness", "mean",   "std",
    "linf",   "max_total_time", "artifact_prefix", "explain", "report", "inspect"};

constexpr Usage kCommands[] = {
    {"CORPUS [SEED_DIR...] -models=A,B [flags]", "search, or resume a search"},
    {"CORPUS [SEED_DIR...] -models=A,B -fork=N", "the same in N supervised processes"},
    {"ARTIFACT... -models=A,B", "replay findings"},
    {"ARTIFACT... -models=A,B -minimize_crash=1", "move findings toward their seeds"},
    {"FINDINGS -models=A,B -explain=1", "name the causes"},
    {"FINDINGS -models=A,B -report=FILE.html", "write a page on the findings"},
    {"FINDINGS -models=A,B -export=PATH", "write them as training data"},
    {"[CORPUS SEED_DIR...] -models=A,B -gate=FINDINGS", "check new models against old findings"},
    {"NEW_CORPUS CORPUS... -models=A,B -merge=1", "reduce corpora, and keep their coverage"},
    {"CORPUS -status=1", "show how a campaign is doing"},
    {"-demo=DIR", "try it out"},
};

constexpr std::string_view kDescription =
    R"(CORPUS is read and written, and is created if it is missing. Further folders are only read.
FINDINGS is the folder that a search was given as -artifact_prefix.
Each finding is confirmed on the untouched models in their own runtimes before it is saved.
No flag replaces a file that dxp-fuzz did not write.
)";

constexpr std::string_view kExamples[] = {
    "work -seed_inputs=digits.idx.gz -models=a.onnx,b.pt2 -linf=8 -max_total_time=60",
    "test_set -models=a.onnx,b.onnx -runs=0 -print_coverage=1",
    "-gate=found/ -models=a.onnx,new.onnx -gate_accept=accepted.txt -gate_junit=gate.xml",
};

constexpr Usage kExitCodes[] = {
    {"0", "Each verdict is healthy or agrees, and no finding holds but flips from rounding."},
    {"77",
     "A verdict is lossy, faulty or different, another finding holds, or the gate fails. Findings "
     "of "
     "earlier runs count. A replay and -explain exit with it while any finding holds."},
    {"1", "An error, such as bad usage or input, or the verdict is unknown."},
    {"70", "A model passed -timeout."},
    {"71", "The process passed -rss_limit_mb."},
    {"72", "The run was interrupted."},
};

constexpr std::string_view kExitRules =
    R"(A search, a replay, -explain and -gate pass or fail. The other commands, such as -report and
-export on stored findings, exit with 0 when they have done their work.
)";

constexpr std::string_view kFlagRules =
    R"(Flags may have two dashes. A value in capitals is a placeholder, and any other is the default.
libFuzzer's flags that tune a search on bytes, such as -dict, are accepted and ignored.
)";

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

}  // namespace dxp::inline cli
