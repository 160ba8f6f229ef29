#include "agent/perf/attr.h"

#include <sys/syscall.h>

#include "common/cursor.h"
#include "common/perf_flags.h"
#include "common/second_dump.h"
#include "common/util.h"
#include "config.h"

#define MAX_STACK_OFFSET (offsetof(struct perf_event_attr, aux_watermark) + sizeof(uint32_t))
#define TRIAL_TIME (10 * MILLISECOND)

static int open_as_given(const tw_PerfAttr *attr, int tid, int cpu, int leader_fd,
			 uint32_t watermark)
{
	uint64_t flags = attr->flags | (watermark ? ATTR_WATERMARK : 0);
	struct perf_event_attr native = {
		.type = attr->type,
		.size = sizeof(native),
		.config = attr->config,
		.config1 = attr->config1,
		.config2 = attr->config2,
		.sample_period = attr->sample_period,
		.sample_type = attr->sample_type,
		.read_format = attr->read_format,
		.wakeup_watermark = watermark,
		.bp_type = attr->bp_type,
		.sample_regs_user = attr->sample_regs_user,
		.sample_stack_user = attr->sample_stack_user,
		.clockid = attr->clockid,
	};

	/* Before Linux 4.8 this place has no name. */
	store_u16((uint8_t *)&native + MAX_STACK_OFFSET, (uint16_t)attr->sample_max_stack,
		  NATIVE_ORDER);
	if (CONFIG_SECOND_DUMPS && is_second_dump(attr))
		native.sample_type ^= SECOND_DUMP_FIELDS | PERF_SAMPLE_RAW;
	if (NATIVE_ORDER != LITTLE_ENDIAN_ORDER)
		flags = perf_flags_mirror(flags, true);
	memcpy((char *)&native + offsetof(struct perf_event_attr, read_format) +
		       sizeof(native.read_format),
	       &flags, sizeof(flags));
	return (int)syscall(SYS_perf_event_open, &native, tid, cpu, leader_fd,
			    PERF_FLAG_FD_CLOEXEC);
}

int attr_open(const tw_PerfAttr *attr, int tid, int cpu, int leader_fd, uint32_t watermark)
{
	int fd = open_as_given(attr, tid, cpu, leader_fd, watermark);
	tw_PerfAttr host_only = *attr;

	if (fd >= 0 || errno != EOPNOTSUPP ||
	    attr->flags & (ATTR_EXCLUDE_GUEST | ATTR_EXCLUDE_HOST))
		return fd;
	/* Apple's PMU cannot count in guests, and wants to be told not to. */
	host_only.flags |= ATTR_EXCLUDE_GUEST;
	fd = open_as_given(&host_only, tid, cpu, leader_fd, watermark);
	/* Other PMUs call that flag invalid. */
	errno = errno == EINVAL ? EOPNOTSUPP : errno;
	return fd;
}

bool attr_try(const tw_PerfAttr *attr, uint64_t *count)
{
	tw_PerfAttr trial = *attr;

	trial.flags &= ~(ATTR_DISABLED | ATTR_ENABLE_ON_EXEC);
	trial.read_format = 0;
	AUTO_CLOSE int fd = attr_open(&trial, 0, -1, -1, 0);

	for (uint64_t start = clock_now(); fd >= 0 && clock_now() - start < TRIAL_TIME;)
		continue;
	return fd >= 0 && read(fd, count, sizeof(*count)) == sizeof(*count);
}
