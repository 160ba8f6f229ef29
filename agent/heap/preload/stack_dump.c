#include "agent/heap/preload/stack_dump.h"

#include <signal.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "common/util.h"

#define PAGE ((uintptr_t)4096) /* the smallest */
/* Less than the gap that the kernel leaves under the main stack. */
#define DEEPEST_STACK (64 * MIB)
#define BLOCK ((uintptr_t)1024) /* compared at once, as outer frames seldom change */
#define LARGEST_FOREIGN_DUMP (32 * KIB)

/* The part of the thread's own stack that is known to be there. */
static THREAD_LOCAL struct {
	uintptr_t low, top;
} own;

/* The kernel reads the mask before it finds that the request makes no sense. */
static bool is_readable(uintptr_t address)
{
	return syscall(SYS_rt_sigprocmask, -1, address, NULL, _NSIG / 8) == 0 || errno != EFAULT;
}

/* A thread's variables lie just above its stack, and the kernel's for exec above the main one. */
static uintptr_t top_above(uintptr_t address)
{
	uintptr_t variables = (uintptr_t)&own, kernels = getauxval(AT_RANDOM);

	return variables - address < kernels - address ? variables : kernels;
}

/* From any other stack, a guard page or a gap lies on the way to the top. */
static bool is_on_own_stack(uintptr_t address)
{
	if (address >= own.low && address < own.top)
		return true;
	uintptr_t top = ALIGN_UP(top_above(address), HEAP_PIECE_SIZE);

	if (top - address > DEEPEST_STACK)
		return false;
	if (top != own.top) {
		own.top = top;
		own.low = (top - 1) & -PAGE;
	}
	while (own.low > address && is_readable(own.low - PAGE))
		own.low -= PAGE;
	return own.low <= address;
}

struct window stack_window(uintptr_t stack_pointer, size_t largest)
{
	uintptr_t start = stack_pointer & -(uintptr_t)HEAP_PIECE_SIZE;

	largest &= -(size_t)HEAP_PIECE_SIZE;
	if (!is_on_own_stack(stack_pointer))
		return (struct window){start, start + MIN(largest, LARGEST_FOREIGN_DUMP), true,
				       true};
	return (struct window){start, start + MIN(largest, own.top - start),
			       .is_cut = largest < own.top - start};
}

/* What lies above it may be unmapped at any moment, so the kernel does the reading. */
static const uint8_t *copy_foreign(struct window *window, uint8_t *scratch)
{
	size_t size = window->end - window->start;
	struct iovec to = {scratch, size}, from = {(void *)window->start, size};
	long copied = syscall(SYS_process_vm_readv, getpid(), &to, 1, &from, 1, 0);

	if (copied <= 0) {
		window->end = MIN(window->end, (window->start & -PAGE) + PAGE);
		return (const uint8_t *)window->start;
	}
	window->is_cut = (size_t)copied == size;
	window->end = window->start + (size_t)copied;
	return scratch;
}

static inline bool pieces_differ(const uint8_t *one, const uint8_t *other)
{
	typedef uint64_t pair __attribute__((vector_size(16), may_alias));
	const pair *a = (const pair *)one, *b = (const pair *)other;
	pair difference = (a[0] ^ b[0]) | (a[1] ^ b[1]) | (a[2] ^ b[2]) | (a[3] ^ b[3]);

	return difference[0] | difference[1];
}

size_t stack_write_changes(struct window *window, struct sent_lane *lane, uint8_t *scratch,
			   struct heap_piece *out)
{
	const uint8_t *stack =
		window->is_foreign ? copy_foreign(window, scratch) : (const uint8_t *)window->start;
	const uintptr_t end = window->end, known = lane->start, known_size = lane->end - known;
	struct heap_piece *piece = out;

	for (uintptr_t at = window->start; at < end;) {
		const size_t size = MIN(BLOCK - at % BLOCK, end - at);
		uint8_t *sent = lane->bytes + at % HEAP_LANE_SIZE;

		if (libc_compares_fast && at >= known && at + size <= known + known_size &&
		    memcmp(stack, sent, size) == 0) {
			at += size;
			stack += size;
			continue;
		}
		for (const uint8_t *block_end = stack + size; stack < block_end;) {
			/* What the filter keeps depends on the address, not just on the bytes. */
			if (at - known >= known_size || pieces_differ(stack, sent)) {
				memcpy(sent, stack, HEAP_PIECE_SIZE);
				memcpy(piece->bytes, sent, HEAP_PIECE_SIZE);
				piece++->address = at;
			}
			at += HEAP_PIECE_SIZE;
			stack += HEAP_PIECE_SIZE;
			sent += HEAP_PIECE_SIZE;
		}
	}
	lane->start = window->start;
	lane->end = end;
	return (size_t)(piece - out);
}
