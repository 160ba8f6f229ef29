#include "agent/perf/ring.h"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "agent/perf/attr.h"
#include "agent/system/affinity.h"
#include "common/util.h"

static size_t page_size(void)
{
	return (size_t)getpagesize();
}

static bool map_ring(struct ring *ring, int cpu, size_t size, bool wake_at_once)
{
	static const tw_PerfAttr owner = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = COMMON_SAMPLE_TYPE,
		.flags = ATTR_DISABLED | ATTR_EXCLUDE_KERNEL | ATTR_EXCLUDE_HV | ATTR_COMM |
			 ATTR_SAMPLE_ID_ALL | ATTR_USE_CLOCKID,
		.clockid = CLOCK_MONOTONIC_RAW,
	};
	AUTO_CLOSE int fd = attr_open(&owner, 0, cpu, -1, wake_at_once ? 1 : (uint32_t)(size / 4));
	uint8_t *memory =
		fd < 0 ? MAP_FAILED
		       : mmap(NULL, page_size() + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (memory == MAP_FAILED)
		return false;
	*ring = (struct ring){.page = (void *)memory,
			      .fd = take_fd(&fd),
			      .data = memory + page_size(),
			      .size = size};
	return true;
}

size_t ring_round_size(size_t size)
{
	size_t rounded = page_size();

	while (rounded * 2 <= MIN(size, 1024 * MIB))
		rounded *= 2;
	return rounded;
}

bool ring_open(struct ring *ring, int cpu, size_t size, bool wake_at_once)
{
	size_t rounded = ring_round_size(size);

	while (!map_ring(ring, cpu, rounded, wake_at_once)) {
		if ((errno != EPERM && errno != ENOMEM) || rounded <= MAX(page_size(), 64 * KIB))
			return false;
		rounded /= 2;
	}
	return true;
}

void ring_close(struct ring *ring)
{
	if (ring->page) {
		munmap(ring->page, page_size() + ring->size);
		close(ring->fd);
	}
	*ring = (struct ring){0};
}

static struct bytes record_at_tail(const struct ring *ring, uint8_t *joined)
{
	size_t at = (size_t)(ring->tail & (ring->size - 1)), to_end = ring->size - at;
	size_t size = ((const struct perf_event_header *)(ring->data + at))->size;

	if (size <= to_end)
		return (struct bytes){ring->data + at, size};
	memcpy(joined, ring->data + at, to_end);
	memcpy(joined + to_end, ring->data, size - to_end);
	return (struct bytes){joined, size};
}

void ring_look(struct ring *ring)
{
	if (!ring->page)
		return;
	volatile struct perf_event_mmap_page *page = ring->page;

	uint64_t head_before = ring->tail + ring->unread;

	/* A 32-bit kernel's head wraps, and a 32-bit agent cannot read a 64-bit one in one go. */
	ring->unread = (uint32_t)(page->data_head - ring->tail);
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	/* A new record has told of earlier losses. It may have come before the last were read. */
	if (ring->tail + ring->unread != head_before)
		ring->may_hide_loss = ring->tail + ring->unread - ring->tail_at_look >
				      ring->size - MIN(PERF_RECORD_MAX_SIZE, ring->size / 2);
	ring->tail_at_look = ring->tail;
}

struct bytes ring_next(const struct ring *ring, uint8_t joined[PERF_RECORD_MAX_SIZE])
{
	struct bytes record = ring->unread ? record_at_tail(ring, joined) : (struct bytes){0};

	return record.size <= ring->unread ? record : (struct bytes){0};
}

void ring_skip(struct ring *ring, size_t size)
{
	ring->unread -= size;
	ring->tail += size;
}

bool ring_read_one(struct ring *ring, void (*take)(void *context, struct bytes record),
		   void *context)
{
	static _Alignas(uint64_t) uint8_t joined[PERF_RECORD_MAX_SIZE];
	volatile struct perf_event_mmap_page *page = ring->page;
	struct bytes record = ring_next(ring, joined);

	if (!record.size)
		return false;
	take(context, record);
	ring_skip(ring, record.size);
	__atomic_thread_fence(__ATOMIC_RELEASE);
	page->data_tail = ring->tail;
	return true;
}

void ring_read(struct ring *ring, void (*take)(void *context, struct bytes record), void *context)
{
	while (ring_read_one(ring, take, context))
		continue;
}

static void cause_record(int fd)
{
	char name[16] = "";

	prctl(PR_GET_NAME, name);
	ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
	prctl(PR_SET_NAME, name);
	ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
}

bool ring_shake_out_loss(struct ring *ring, int cpu)
{
	size_t before = ring->unread;

	affinity_visit(cpu, cause_record, ring->fd);
	ring_look(ring);
	return ring->unread > before;
}
