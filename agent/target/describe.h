#pragma once

/* What kind of machine the target is: its kernel, CPUs and clocks. */

#include "common/cpuset.h"
#include "common/wire.pb.h"

void describe_target(tw_Target *target);
/* Fills the target's side. */
void describe_clocks(tw_Ping *ping);
void describe_online_cpus(struct cpuset *cpus);
