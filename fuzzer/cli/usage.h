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
)";

inline constexpr std::string_view kExamples[] = {
    "work photos -models=float.onnx,int8.onnx -harness=imagenet -artifact_prefix=found/",
    "work -seed_inputs=digits.idx.gz -models=a.onnx,b.pt2 -linf=8 -max_total_time=60",
    "test_set -models=a.onnx,b.onnx -runs=0 -print_coverage=1",
    "-gate=found/ -models=a.onnx,new.onnx -gate_accept=accepted.txt -gate_junit=gate.xml",
};

inline constexpr Usage kExitCodes[] = {
    {"0", "nothing new"},
    {"77", "new findings, or a failed gate"},
    {"1", "bad usage or input"},
    {"70", "timeout"},
    {"71", "memory"},
    {"72", "interrupted"},
};

inline constexpr std::string_view kFlagRules =
    "Flags may have two dashes. libFuzzer's byte-level flags, such as -dict, are accepted and "
    "ignored.\n";

}  // namespace dxp
