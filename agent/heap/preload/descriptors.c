/* Keeps the agent's two descriptors open when a program closes all, as many do before exec. */
#include <limits.h>
#include <sys/syscall.h>

#include "agent/heap/preload/libc.h"
#include "agent/heap/rings.h"
#include "common/util.h"

#ifndef SYS_close_range
/* New calls have one number everywhere, after the thousands that MIPS adds. */
#define SYS_close_range (SYS_close / 1000 * 1000 + 436)
#endif

enum {
	MOST_DESCRIPTORS_TRIED = 1 << 16
};

/* Only these have seals, so a file that the program has put in their place is told apart. */
static bool is_agents(int fd)
{
	int saved = errno;
	long seals = fd == HEAP_LIBRARY_FD || fd == HEAP_RINGS_FD
			     ? syscall(SYS_fcntl, fd, F_GET_SEALS)
			     : 0;

	errno = saved;
	return seals > 0 && (seals & HEAP_RINGS_SEALS) == HEAP_RINGS_SEALS;
}

EXPORT int close(int fd)
{
	if (is_agents(fd))
		return 0;
	return libc_find_next() ? next.close(fd) : (int)syscall(SYS_close, fd);
}

EXPORT int close_range(unsigned first, unsigned last, int flags)
{
	for (unsigned fd = MAX(first, HEAP_LIBRARY_FD); fd <= MIN(last, HEAP_RINGS_FD); fd++) {
		if (!is_agents((int)fd))
			continue;
		if (first < fd && syscall(SYS_close_range, first, fd - 1, flags) != 0)
			return -1;
		if (fd == last)
			return 0;
		first = fd + 1;
	}
	return (int)syscall(SYS_close_range, first, last, flags);
}

EXPORT void closefrom(int first)
{
	first = MAX(first, 0);
	if (close_range((unsigned)first, UINT_MAX, 0) == 0)
		return;
	for (int end = MIN(getdtablesize(), MOST_DESCRIPTORS_TRIED); first < end; first++)
		close(first);
}
