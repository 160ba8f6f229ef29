#include "host/capture/request/clusters.h"

#include <linux/perf_event.h>

#include "host/base/strings.h"
#include "host/capture/query.h"
#include "host/capture/request/pmu.h"

enum {
	MAX_CLUSTERS = 64
};

/* Only a core's PMU has the file `cpus`. */
static void add_if_cluster(struct clusters *clusters, struct session *session, const char *pmu)
{
	AUTO_FREE char *cpus = pmu_read_file(session, pmu, "", "cpus");
	AUTO_FREE char *type = cpus ? pmu_read_file(session, pmu, "", "type") : NULL;
	struct cluster cluster;

	if (!type || !cpuset_parse(&cluster.cpus, cpus) || !cpuset_count(&cluster.cpus))
		return;
	COPY_TEXT(cluster.name, pmu);
	cluster.pmu_type = (uint32_t)strtoul(type, NULL, 10);
	vector_push(&clusters->list, cluster);
}

static int compare_first_cpus(const void *first, const void *second)
{
	const struct cluster *a = first, *b = second;

	return COMPARE(cpuset_next(&a->cpus, -1), cpuset_next(&b->cpus, -1));
}

static bool serves_all_online(const struct cluster *cluster, const tw_Target *target)
{
	struct cpuset online;

	cpuset_parse(&online, target->online_cpus);
	int count = cpuset_count(&online);

	cpuset_intersect(&online, &cluster->cpus);
	return cpuset_count(&online) == count;
}

const struct clusters *clusters_of(struct session *session)
{
	struct clusters *clusters = &session->request.clusters;
	AUTO(buffer_free) struct buffer pmus = {0};
	struct error unused;

	if (clusters->is_read || !session->capture)
		return clusters;
	clusters->is_read = true;
	session_list(session, tw_Query_Root_ROOT_FILES, PMU_DIRECTORY, &pmus, &unused);
	names_for_each(pmu, &pmus) {
		/* A server has a hundred of those, and each question takes a round trip. */
		if (!starts_with(pmu, "uncore_") && clusters->list.count < MAX_CLUSTERS)
			add_if_cluster(clusters, session, pmu);
	}
	vector_sort(&clusters->list, compare_first_cpus);
	clusters->is_mixed = clusters->list.count > 1 ||
			     (clusters->list.count &&
			      !serves_all_online(clusters->list.items, &session->target));
	return clusters;
}

bool is_generic_hardware(const tw_PerfAttr *attr)
{
	return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE ||
	       attr->type == PERF_TYPE_RAW;
}

void cluster_confine(const struct cluster *cluster, tw_AddCounter *counter)
{
	cpuset_format(&cluster->cpus, counter->cpus, sizeof(counter->cpus));
	/* Other counters find their PMU by the CPU. On x86 a raw one goes to the big cores'. */
	if (counter->attr.type == PERF_TYPE_RAW)
		counter->attr.type = cluster->pmu_type;
}
