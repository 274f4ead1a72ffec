#pragma once

// The flags of cli/limit_flags.cc.

#include <cstdint>
#include <string>

namespace dxp {

struct LimitOptions {
  int64_t runs = -1;
  double max_total_time = 0;
  double stop_on_plateau = 0;
  std::string stop_file;
  double timeout = 1200;
  int timeout_exitcode = 70;
  size_t rss_limit_mb = 0;
  bool rss_limit_given = false;  // Otherwise the limit is sized to the models once they are loaded.
};

}  // namespace dxp
