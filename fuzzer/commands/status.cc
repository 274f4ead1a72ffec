#include "corpus/error.h"
#include "fuzzer/commands/commands.h"

namespace dxp {

int ShowStatus(const Options& /*options*/) { throw InputError("this version lacks that command."); }

}  // namespace dxp
