#pragma once

// All that a run says goes to standard error, as with libFuzzer.

#include <cstdio>
#include <thread>

#include "corpus/base/error.h"
#include "corpus/base/files.h"
#include "corpus/base/json.h"

namespace dxp::output {

// A program that embeds dxp-fuzz can have what the console shows as JSON objects, each with one of
// the keys `line`, `progress`, `status` and `verdict`. Any thread may call the listener. It is set
// before a run begins.
using Listener = std::function<void(const std::string& json)>;
void SetListener(Listener listener);
void TellListener(const char* key, const Json& value);

// Prints one line. Control characters, which a file's name may hold, are shown as '?'.
void PrintLine(std::string line);

template <typename... Args>
void Say(fmt::format_string<Args...> format, Args&&... args) {
  PrintLine(fmt::format(format, std::forward<Args>(args)...));
}

// Prints with the prefixes "INFO: " and "WARNING: ", and shows progress as a bar on a terminal.
const Messages& Console();

// While it exists, a terminal that has been silent for a second shows the current step and its
// time. It has a thread, so the process must not fork meanwhile.
class Heartbeat {
 public:
  Heartbeat();

 private:
  std::jthread thread_;
};

// A line of -print_final_stats.
inline void PrintStat(const std::string& key, size_t value) {
  Say("{:<31} {}", "stat::" + key + ":", value);
}

// The sentence by which other tools collect artifacts, as they do from libFuzzer.
std::string WrittenTo(const Path& file);

// A row of a summary. The title is empty where it goes on from the row above.
inline void PrintRow(std::string_view title, const std::string& text) {
  Say("  {:<15}{}", title, text);
}

}  // namespace dxp::output
