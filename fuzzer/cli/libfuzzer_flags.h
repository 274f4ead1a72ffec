#pragma once

// libFuzzer's flags that dxp-fuzz has no use for, so that its command lines carry over.

#include <string>

namespace dxp {

// Whether `name` is one of them. Those that tune a search on bytes or instrumented code are passed
// over. One that asks for a result which we cannot give throws an InputError, unless it is off.
bool PassOverLibFuzzerFlag(const std::string& name, const std::string& value);

}  // namespace dxp
