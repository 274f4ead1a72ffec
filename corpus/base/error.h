#pragma once

#include <fmt/format.h>

#include <functional>
#include <stdexcept>
#include <string>

namespace dxp::inline base {

// A fault in what the user gave us: a flag, a file or a folder. The message is one line with the
// file, the cause and, where there is one, the way out.
class InputError : public std::runtime_error {
 public:
  template <typename... Args>
  explicit InputError(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

// Where libraries send what the user should read. They print nothing themselves.
struct Messages {
  std::function<void(const std::string&)> info = [](const std::string&) {};
  std::function<void(const std::string&)> warning = [](const std::string&) {};
  // How far a long step has come. Several threads may call it at once.
  std::function<void(std::string_view step, double done, double total)> progress =
      [](std::string_view, double, double) {};
};

// The first line of another library's message, which may go on with a stack trace.
inline std::string FirstLine(std::string_view message) {
  constexpr size_t kLongest = 400;
  return std::string(message.substr(0, std::min(message.find('\n'), kLongest)));
}

}  // namespace dxp::inline base
