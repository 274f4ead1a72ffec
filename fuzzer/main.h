#pragma once

namespace dxp {

// The whole program: parses the command line, runs it, and returns the exit code.
int Main(int argc, char** argv);

}  // namespace dxp
