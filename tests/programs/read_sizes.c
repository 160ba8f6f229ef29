/* Holds perf_read_size against the kernel, for every read_format and groups of 1, 2 and 5. */
#include <stdio.h>
#include <sys/syscall.h>

#include "common/perf_flags.h"
#include "common/util.h"

enum {
	LARGEST_GROUP = 5,
	ALL_FORMATS = 32
};

static const char *check(uint64_t format, size_t events)
{
	struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
				       .size = sizeof(attr),
				       .config = PERF_COUNT_SW_PAGE_FAULTS,
				       .read_format = format};
	size_t size = perf_read_size(format, events), opened = 0;
	const char *verdict = "right";
	int fds[LARGEST_GROUP];
	uint8_t values[512];

	for (; opened < events; opened++) {
		fds[opened] =
			(int)syscall(SYS_perf_event_open, &attr, 0, -1, opened ? fds[0] : -1, 0);
		if (fds[opened] < 0)
			break;
	}
	if (opened < events)
		verdict = "unsupported";
	else if (read(fds[0], values, sizeof(values)) != (ssize_t)size ||
		 read(fds[0], values, size) != (ssize_t)size)
		verdict = "wrong-size";
	else if (read(fds[0], values, size - 8) >= 0 || errno != ENOSPC)
		verdict = "short-read-accepted";
	while (opened)
		close(fds[--opened]);
	return verdict;
}

int main(void)
{
	static const size_t groups[] = {1, 2, LARGEST_GROUP};

	for (unsigned format = 0; format < ALL_FORMATS; format++) {
		for (size_t i = 0; i < ARRAY_SIZE(groups); i++)
			printf("%u %zu %s\n", format, groups[i], check(format, groups[i]));
	}
	return 0;
}
