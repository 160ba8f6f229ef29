#include <sys/mman.h>

#include "agent/perf/attr.h"
#include "agent/perf/ring.h"
#include "common/util.h"
#include "tests/unit/unit.h"

/* No guest has 64 KiB pages, so these two stand in for such a kernel. */
static int kernel_page_size;

int getpagesize(void)
{
	return kernel_page_size;
}

int attr_open(const tw_PerfAttr *attr, int tid, int cpu, int leader_fd, uint32_t watermark)
{
	(void)attr, (void)tid, (void)cpu, (void)leader_fd, (void)watermark;
	return memfd_create("ring", MFD_CLOEXEC);
}

static size_t bytes_of_ring(size_t asked, int page_size)
{
	struct ring ring = {0};

	kernel_page_size = page_size;
	CU_ASSERT(ring_open(&ring, 0, asked, false));
	CU_ASSERT_PTR_EQUAL(ring.data, (uint8_t *)ring.page + page_size);
	size_t size = ring.size;

	ring_close(&ring);
	return size;
}

TEST(a_ring_has_the_same_bytes_whatever_the_page_size)
{
	for (int page_size = 4 << 10; page_size <= 64 << 10; page_size *= 4) {
		CU_ASSERT_EQUAL(bytes_of_ring(8 * MIB, page_size), 8 * MIB);
		CU_ASSERT_EQUAL(bytes_of_ring(300 * KIB, page_size), 256 * KIB);
		CU_ASSERT_EQUAL(bytes_of_ring(KIB, page_size), (size_t)page_size);
	}
}
