#pragma once

// All that a run says goes to standard error, as with libFuzzer.

#include <cstdio>

#include "corpus/base/error.h"

namespace dxp {

// Prints one line. Control characters, which a file's name may hold, are shown as '?'.
void PrintLine(std::string line);

template <typename... Args>
void Say(fmt::format_string<Args...> format, Args&&... args) {
  PrintLine(fmt::format(format, std::forward<Args>(args)...));
}

// Prints with the prefixes "INFO: " and "WARNING: ".
const Messages& Console();

// A line of -print_final_stats.
inline void PrintStat(const std::string& key, size_t value) {
  Say("{:<31} {}", "stat::" + key + ":", value);
}

// "2.5%"
std::string Percent(size_t part, size_t whole);

}  // namespace dxp
