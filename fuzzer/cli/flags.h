#pragma once

// The one table of flags, from which both the parser and the help are made.

#include <functional>
#include <string>
#include <vector>


namespace dxp {

struct Flag {
  std::string name;
  std::string value;  // As the help shows it: the default, or a placeholder in capitals.
  std::string help;
  // Throws an InputError whose message continues "-name=value ".
  std::function<void(const std::string&, Options&)> set;
};

struct FlagGroup {
  std::string title;
  std::vector<Flag> flags;
};

const std::vector<FlagGroup>& FlagGroups();

// The arguments after the program's name. Throws an InputError.
Options ParseArguments(const std::vector<std::string>& arguments);

std::string Help();
std::string Version();

}  // namespace dxp
