#pragma once

// What the help and the man page say beside the flags.

#include <string_view>

namespace dxp {

struct Usage {
  std::string_view text;
  std::string_view meaning;
};

inline constexpr std::string_view kPurpose =
    "searches for realistic inputs on which neural networks disagree";

inline constexpr std::string_view kFirstExample =
    R"(dxp-fuzz work photos -models=float.onnx,int8.onnx -harness=imagenet \
    -artifact_prefix=found/ -max_total_time=60 -report=report.html
)";

inline constexpr std::string_view kFirstExplanation =
    R"(This searches for a minute, near the images in photos/, for inputs on which the two models disagree.
It saves these findings in found/, and its progress in work/. To try it out, use -demo=demo.
)";

// The help shows these first, in this order.
inline constexpr std::string_view kFirstFlags[] = {
    "models", "seed_inputs",    "labels",          "harness", "mean",   "std",
    "linf",   "max_total_time", "artifact_prefix", "explain", "report", "inspect"};

inline constexpr Usage kCommands[] = {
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

inline constexpr std::string_view kDescription =
    R"(CORPUS is read and written, and is created if it is missing. Further folders are only read.
FINDINGS is the folder that a search was given as -artifact_prefix.
Each finding is confirmed on the untouched models in their own runtimes before it is saved.
No flag replaces a file that dxp-fuzz did not write.
)";

inline constexpr std::string_view kExamples[] = {
    "work -seed_inputs=digits.idx.gz -models=a.onnx,b.pt2 -linf=8 -max_total_time=60",
    "test_set -models=a.onnx,b.onnx -runs=0 -print_coverage=1",
    "-gate=found/ -models=a.onnx,new.onnx -gate_accept=accepted.txt -gate_junit=gate.xml",
};

inline constexpr Usage kExitCodes[] = {
    {"0", "No finding holds."},
    {"77",
     "A finding holds, from this run or an earlier one, or the gate fails. Seeds on which the "
     "models already differ, or that crash a model, are findings too."},
    {"1", "An error, such as bad usage or input, or nothing could be judged."},
    {"70", "A model passed -timeout."},
    {"71", "The process passed -rss_limit_mb."},
    {"72", "The run was interrupted."},
};

inline constexpr std::string_view kExitRules =
    R"(A search, a replay, -explain and -gate give a verdict. The other commands, such as -report and
-export on stored findings, exit with 0 when they have done their work.
)";

inline constexpr std::string_view kFlagRules =
    R"(Flags may have two dashes. A value in capitals is a placeholder, and any other is the default.
libFuzzer's flags that tune a search on bytes, such as -dict, are accepted and ignored.
)";

}  // namespace dxp
