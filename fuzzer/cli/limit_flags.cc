#include "fuzzer/cli/flag_setters.h"

namespace dxp {

std::vector<Flag> LimitFlags() {
  return {
      {"max_total_time", "SECONDS",
       "Stop after this long, loading included. With no limit the run goes on until Ctrl-C.",
       Amount(&Options::max_total_time)},
      {"runs", "N", "Inputs to evaluate, seeds included. 0 judges the seeds and writes nothing.",
       Whole(&Options::runs, -1)},
      {"max_findings", "N", "Stop after N new findings.", Whole(&Options::max_findings)},
      {"stop_on_plateau", "SECONDS", "Stop after this long without new coverage or a new finding.",
       Amount(&Options::stop_on_plateau)},
      {"stop_on_coverage", "N%",
       "Stop when every model has reached this much of the first criterion.",
       Set(&Options::stop_on_coverage, ReadPercent)},
      {"stop_file", "FILE", "Stop when this file exists, as SIGUSR1 and SIGUSR2 do.",
       Set(&Options::stop_file, ReadWord)},
      {"timeout", "1200",
       "If a model takes more seconds for one batch, save the input to blame and exit with 70. 0 "
       "is no limit.",
       Amount(&Options::timeout)},
      {"timeout_exitcode", "70", "The exit code after a timeout.",
       Whole(&Options::timeout_exitcode, 0, 255)},
      {"rss_limit_mb", "N",
       "Above this much memory in one process, save any input to blame and exit with 71. 0 is no "
       "limit; the default is sized to the models.",
       [](const std::string& text, Options& options) {
         options.rss_limit_mb = ReadWhole<size_t>(text, 0, SIZE_MAX >> 20);
         options.rss_limit_given = true;
       }},
  };
}

}  // namespace dxp
