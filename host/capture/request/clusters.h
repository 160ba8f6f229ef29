/* A target's kinds of core, such as big and little ones. Each has a PMU of its own. */
#pragma once

#include "common/cpuset.h"
#include "common/wire.pb.h"
#include "host/base/memory.h"

struct session;

struct cluster {
	char name[64]; /* its PMU's */
	uint32_t pmu_type;
	struct cpuset cpus;
};

/* All zero is not read yet. */
struct clusters {
	VECTOR(struct cluster) list; /* by first CPU; empty if no PMU names its CPUs */
	bool is_mixed;		     /* no one PMU serves every online CPU */
	bool is_read;
};

/* Asks the target's sysfs, the first time. */
const struct clusters *clusters_of(struct session *session);

/* Whether the kernel would pick one of the cores' PMUs for it. */
bool is_generic_hardware(const tw_PerfAttr *attr);
void cluster_confine(const struct cluster *cluster, tw_AddCounter *counter);
