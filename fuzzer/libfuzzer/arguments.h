// Divides a command line between us and libFuzzer.
//
// For -fork, -jobs and -merge, libFuzzer starts this program again through a shell, without quotes
// and with other folders. So the first process hands its command line down in the environment, and
// all of them load the same models and seeds.
#pragma once


namespace dxp::libfuzzer {

enum class Mode {
  kFuzz,
  kReplay,  // Every finding is a crash, and nothing is written.
  kMerge,   // Inputs are measured, and not judged.
};

struct Arguments {
  Options options;
  Mode mode = Mode::kFuzz;
  bool keep_going = false;
  bool inherited = false;                    // Whether libFuzzer started this process.
  std::map<std::string, std::string> flags;  // libFuzzer's, by name.

  bool Has(const std::string& flag) const { return flags.contains(flag) && flags.at(flag) != "0"; }
};

// `words` follow the program's name. Throws an InputError.
Arguments ReadArguments(const std::vector<std::string>& words);

// What comes before libFuzzer's own help.
std::string Usage();

}  // namespace dxp::libfuzzer
