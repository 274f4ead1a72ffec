#include "corpus/text.h"
#include "fuzzer/cli/flags.h"

namespace dxp {
namespace {

constexpr std::string_view kIntroduction =
    R"(dxp-fuzz searches for realistic inputs on which neural networks disagree.

  dxp-fuzz CORPUS [SEED_DIR...] -models=a.onnx,b.onnx [flags]   search
  dxp-fuzz ARTIFACT...          -models=a.onnx,b.onnx           replay findings
  dxp-fuzz -demo=DIR                                            try it out

CORPUS is read and written, and is created if it is missing. Further folders are only read.
Each finding is confirmed on the untouched models in their own runtimes before it is saved.
)";

constexpr std::string_view kEnding = R"(
Examples
  dxp-fuzz work photos -models=float.onnx,int8.onnx -harness=imagenet -artifact_prefix=found/
  dxp-fuzz work -seed_inputs=digits.idx.gz -models=a.onnx,b.pt2 -linf=8 -max_total_time=60
  dxp-fuzz test_set -models=a.onnx,b.onnx -runs=0 -print_coverage=1

Exit codes
  0 nothing new, 77 new findings, 1 bad usage or input, 70 timeout, 71 memory, 72 interrupted

Flags may have two dashes. libFuzzer's byte-level flags, such as -dict, are accepted and ignored.
)";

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
  std::string text(kIntroduction);
  for (const FlagGroup& group : FlagGroups()) {
    text += '\n' + group.title + '\n';
    for (const Flag& flag : group.flags) text += Entry(flag);
  }
  return text.append(kEnding);
}

std::string Version() { return "dxp-fuzz " DXP_VERSION; }

}  // namespace dxp
