#include "fuzzer/cli/main.h"

int main(int argc, char** argv) { return dxp::Main(argc, argv); }
