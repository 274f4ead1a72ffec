// The public API for a libFuzzer target of your own. See docs/api.md.
#pragma once

#include "dxp_fuzz.h"
