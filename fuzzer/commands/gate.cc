#include "corpus/error.h"
#include "fuzzer/commands/commands.h"

namespace dxp {

int Gate(const Options& /*options*/) { throw InputError("this version lacks that command."); }

}  // namespace dxp
