// The public API for a libFuzzer target of your own. See docs/libfuzzer.md.
#pragma once

#include "dxp_fuzz.h"
