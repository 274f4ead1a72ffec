// dxp_fuzz._native: the C++ library as a Python module. dxp_fuzz/command.py loads it, always in a
// process of its own.
#include <nanobind/nanobind.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cerrno>

#include "fuzzer/cli/main.h"
#include "fuzzer/output/console.h"

namespace {

int Main(const std::vector<nanobind::bytes>& arguments, dxp::output::Listener listener) {
  std::vector<std::string> words;
  words.reserve(arguments.size());
  for (const nanobind::bytes& argument : arguments) words.emplace_back(argument.c_str());
  std::vector<char*> argv(words.size() + 1);
  std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
  // The commands that a run prints begin with this name, which would be Python's.
  char* const python = std::exchange(program_invocation_name, argv[0]);
  dxp::output::SetListener(std::move(listener));
  int code = 0;
  {
    const nanobind::gil_scoped_release released;
    code = dxp::Main(static_cast<int>(words.size()), argv.data());
  }
  dxp::output::SetListener({});
  program_invocation_name = python;
  return code;
}

}  // namespace

NB_MODULE(_native, module) {  // NOLINT: the macro's own code.
  module.def("main", Main, nanobind::arg("arguments"), nanobind::arg("listener").none(),
             "Runs a command line, and returns its exit code.");
}
