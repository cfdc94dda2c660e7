#include "tools/commreplay/experiment_flags.h"
