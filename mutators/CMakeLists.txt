dxp_folder(mutators/core USES harnesses coverage)
dxp_folder(mutators/guided USES mutators/core)
dxp_folder(mutators/published USES mutators/core LINK dxp::highs)
dxp_folder(mutators USES mutators/guided mutators/published)
