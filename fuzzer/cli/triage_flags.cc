#include "fuzzer/cli/flag_setters.h"

namespace dxp {

std::vector<Flag> TriageFlags() {
  return {
      {"minimize_crash", "0",
       "Move each artifact named toward its seed, as far as its bucket and margin hold.",
       Set(&Options::minimize_crash, ReadSwitch)},
      {"explain", "0",
       "Find the causes of the artifacts or the artifact folder named, or of this run's findings.",
       Set(&Options::explain, ReadSwitch)},
      {"report", "FILE.html", "Write one page on an artifact folder, or on this run's findings.",
       Set(&Options::report, ReadWord)},
  };
}

}  // namespace dxp
