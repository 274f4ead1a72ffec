// What searches have been spent on. It outlasts a run, so that a resume goes on where that stopped.
#pragma once

#include <cmath>
#include <cstdint>
#include <map>
#include <string>
#include <unordered_map>

namespace dxp {

// The searches so far on one subject, such as a seed or a neuron.
struct Tries {
  int count = 0;
  int signs = 0;          // Of a fault.
  float best = INFINITY;  // What the best of them came to; less is better.
};

// By a number that names the subject in every run, such as a seed's hash.
using Ledger = std::unordered_map<uint64_t, Tries>;

// Each mutator keeps ledgers under names of its own.
using Effort = std::map<std::string, Ledger>;

}  // namespace dxp
