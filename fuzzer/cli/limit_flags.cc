#include "fuzzer/cli/flag_setters.h"

namespace dxp {

std::vector<Flag> LimitFlags() {
  return {
      {"max_total_time", "SECONDS",
       "Loading counts too. With no limit the run goes on until Ctrl-C.",
       Amount(&Options::max_total_time)},
      {"runs", "N", "Inputs to evaluate, seeds included. 0 judges the seeds and writes nothing.",
       Whole(&Options::runs, -1)},
      {"max_findings", "N", "Stop after N new findings.", Whole(&Options::max_findings)},
      {"stop_on_plateau", "SECONDS", "Stop after this long without new coverage or a new finding.",
       Amount(&Options::stop_on_plateau)},
      {"stop_file", "FILE", "Stop when this file exists.", Set(&Options::stop_file, ReadWord)},
      {"timeout", "1200",
       "Exit with 70 if a model takes more seconds for one batch; 0 is no limit.",
       Amount(&Options::timeout)},
      {"rss_limit_mb", "N", "Exit with 71 above this much memory.", Whole(&Options::rss_limit_mb)},
  };
}

}  // namespace dxp
