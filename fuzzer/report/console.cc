#include "fuzzer/report/console.h"

#include "fuzzer/report/progress_bar.h"

namespace dxp {

void PrintLine(std::string line) {
  const auto is_control = [](unsigned char byte) { return byte < ' ' && byte != '\t'; };
  std::ranges::replace_if(line, is_control, '?');
  line += '\n';
  ProgressBar::Clear();
  std::fwrite(line.data(), 1, line.size(), stderr);
}

const Messages& Console() {
  static const Messages kConsole{[](const std::string& text) { Say("INFO: {}", text); },
                                 [](const std::string& text) { Say("WARNING: {}", text); }};
  return kConsole;
}


}  // namespace dxp
