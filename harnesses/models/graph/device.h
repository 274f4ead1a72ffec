#pragma once

#include <string>

namespace dxp::inline graph {

// Turns `auto`, `cpu`, `cuda` or `cuda:N` into a device that exists: "cpu" or "cuda:N".
// Throws an InputError if the one asked for does not.
std::string ResolveDevice(const std::string& wanted);

// Makes LibTorch use the calling thread alone. N workers with a thread each beat one with N.
void PrepareThread();

}  // namespace dxp::inline graph
