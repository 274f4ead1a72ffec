// build/dxp-parsers is a libFuzzer target for the parser that $DXP_PARSER names. It writes scratch
// files into the current folder. scripts/fuzz_parsers.py runs it.

#include "corpus/base/error.h"
#include "tests/fuzz/structure.h"
#include "tests/fuzz/targets.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t room);

namespace dxp::fuzz {
namespace {

struct Parser {
  void (*run)(std::string_view);
  std::string (*mutate)(std::string, Rng&) = nullptr;
  float structured = 0;  // The share of mutations that keep the syntax.
};

const Parser& Chosen() {
  static const Parser kChosen = [] {
    const std::map<std::string, Parser> parsers = {
        {"arrays", {FuzzArrays}},
        {"harness", {FuzzHarness}},
        {"log", {FuzzLog, MutateJson, 0.7F}},
        {"onnx", {FuzzOnnx, MutateProtobuf, 0.85F}},
        {"origin", {FuzzOrigin, MutateJson, 0.7F}},
        {"pt2", {FuzzPt2, MutateJson, 0.9F}},
        {"set", {FuzzSet, MutateJson, 0.3F}},
        {"table", {FuzzTable, MutateJson, 0.3F}},
    };
    const char* name = std::getenv("DXP_PARSER");
    Require(name != nullptr && parsers.contains(name), "DXP_PARSER names no parser");
    return parsers.at(name);
  }();
  return kChosen;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    Chosen().run({reinterpret_cast<const char*>(data), size});
  } catch (const InputError& error) {
    Require(*error.what() != '\0', "a refusal gives no reason");
  }
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, unsigned seed) {
  Rng rng(seed);
  if (rng.Chance(Chosen().structured)) {
    const std::string before(data, data + size);
    const std::string after = Chosen().mutate(before, rng);
    if (after != before && after.size() <= room) return std::ranges::copy(after, data).out - data;
  }
  return LLVMFuzzerMutate(data, size, room);
}

}  // namespace dxp::fuzz

// OpenMP loses a few bytes when LibTorch first calls it.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" const char* __lsan_default_suppressions() { return "leak:___kmp_allocate"; }
