#pragma once

// The public API: a program of your own with further constraints and oracles. See docs/api.md.

#include "fuzzer/cli/main.h"
#include "harnesses/domains/constraint.h"
#include "harnesses/oracles/oracle.h"
