#include "agent/heap/preload/writer.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "agent/arch/own_frame.h"
#include "agent/heap/preload/stack_dump.h"
#include "common/util.h"

/* How long a program is held up for an agent that has stopped reading. */
#define PATIENCE (5 * SECOND)
#define PAUSE ((long)(50 * MICROSECOND))

/* It is all zero again in a forked child. */
struct process {
	union {
		pthread_mutex_t lock;
		char room_for_any_librarys_lock[64];
	};
	uint32_t pid;		       /* 0 until it has asked for a ring */
	struct heap_ring_state *state; /* NULL if it got none */
	uint8_t *ring;
	uint32_t head, tail;
	uint64_t last_time;
	unsigned thread_count;
	_Alignas(HEAP_PIECE_SIZE) uint8_t scratch[HEAP_LANE_SIZE];
	struct sent_lane lanes[HEAP_LANES];
};

static struct heap_header *header;
static struct process *process;
static bool kernel_wipes_children; /* since Linux 4.14 */

static THREAD_LOCAL struct {
	uint32_t pid, tid;
	uint8_t lane;
} thread;

static void *map(size_t size, int flags, int fd, size_t offset)
{
	void *memory =
		next.large_mmap(NULL, size, PROT_READ | PROT_WRITE, flags, fd, (int64_t)offset);

	return memory == MAP_FAILED ? NULL : memory;
}

/* The program may have given the descriptor's number to a file of its own. */
static void *map_shared(size_t size, size_t offset)
{
	enum {
		NO_EXEC_SEAL = 0x20
	};
	long seals = syscall(SYS_fcntl, HEAP_RINGS_FD, F_GET_SEALS);

	return (seals & ~NO_EXEC_SEAL) == HEAP_RINGS_SEALS
		       ? map(size, MAP_SHARED, HEAP_RINGS_FD, offset)
		       : NULL;
}

/* No second thread exists yet: the library's constructor comes here at the latest. */
const struct heap_header *writer_attach(void)
{
	static bool tried;

	if (!tried) {
		struct heap_header *found = map_shared(HEAP_HEADER_SIZE, 0);

		tried = true;
		if (found && found->magic == HEAP_MAGIC)
			process = map(sizeof(*process), MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		if (process) {
			header = found;
			kernel_wipes_children =
				madvise(process, sizeof(*process), MADV_WIPEONFORK) == 0;
		}
	}
	return header && !header->closed ? header : NULL;
}

/* False once it has waited long enough. `since` starts as 0. */
static bool wait_for_agent(uint64_t *since)
{
	*since = *since ?: libc_now();
	libc_sleep(PAUSE);
	return !header->closed && libc_now() - *since < PATIENCE;
}

static bool shares_agents_pids(void)
{
	char own[sizeof(header->pid_namespace)] = {0};

	return readlink("/proc/self/ns/pid", own, sizeof(own)) <= 0 ||
	       memcmp(own, header->pid_namespace, sizeof(own)) == 0;
}

/* HEAP_RINGS if all are taken. */
static unsigned claim_ring(void)
{
	unsigned ring = 0;

	for (uint32_t nobody = 0; ring < HEAP_RINGS; ring++, nobody = 0)
		if (atomic_compare_exchange_strong(&header->rings[ring].pid, &nobody, process->pid))
			break;
	return ring;
}

static bool take_ring(void)
{
	size_t size = header->ring_size + HEAP_RING_SLACK;
	uint64_t since = 0;
	unsigned ring;

	if (!shares_agents_pids())
		return false;
	for (ring = 0; ring < HEAP_RINGS; ring++)
		if (header->rings[ring].pid == process->pid)
			header->rings[ring].superseded = true;
	/* After one process has waited in vain, the next need not. */
	while ((ring = claim_ring()) == HEAP_RINGS)
		if (header->unrecorded || !wait_for_agent(&since))
			return false;
	process->ring = map_shared(size, heap_ring_offset(header->ring_size, ring));
	if (!process->ring)
		return false;
	madvise(process->ring, size, MADV_DONTFORK);
	process->state = &header->rings[ring];
	process->state->is_32_bit = sizeof(void *) == 4;
	return true;
}

static bool has_room(size_t size)
{
	if (header->ring_size - (process->head - process->tail) < size)
		process->tail = process->state->tail;
	return header->ring_size - (process->head - process->tail) >= size;
}

static struct heap_call *next_call(void)
{
	return (struct heap_call *)(process->ring + (process->head & (header->ring_size - 1)));
}

/* Times rise strictly, so that they give the order even by a coarse clock. */
static void publish(enum heap_step step, enum heap_function function, const void *address,
		    size_t size, size_t extra_size)
{
	uint64_t now = libc_now();

	process->last_time = MAX(now, process->last_time + 1);
	*next_call() = (struct heap_call){.time = process->last_time,
					  .address = (uintptr_t)address,
					  .size = size,
					  .tid = thread.tid,
					  .step = (uint16_t)step,
					  .function = (uint16_t)function};
	process->head += (uint32_t)(sizeof(struct heap_call) + extra_size);
	atomic_store_explicit(&process->state->head, process->head, memory_order_release);
}

/* Waits for room for a call and this much more. Once calls are being lost, it does not wait. */
static bool make_room(size_t extra_size)
{
	struct heap_ring_state *state = process->state;
	uint64_t since = 0;

	if (!state)
		return false;
	uint32_t lost = atomic_load_explicit(&state->lost, memory_order_relaxed);

	while (!has_room(lost ? header->ring_size / 2 : sizeof(struct heap_call) + extra_size)) {
		if (lost || !wait_for_agent(&since)) {
			state->lost += !header->closed && lost < UINT32_MAX;
			return false;
		}
	}
	if (lost) {
		publish(HEAP_LOSS, 0, NULL, lost, 0);
		state->lost = 0;
	}
	return true;
}

static void lock_process(void)
{
	if (!kernel_wipes_children && process->pid && process->pid != (uint32_t)getpid())
		madvise(process, sizeof(*process), MADV_DONTNEED);
	pthread_mutex_lock(&process->lock);
	bool is_new = !process->pid;

	if (is_new)
		process->pid = (uint32_t)getpid();
	if (thread.pid != process->pid) {
		thread.pid = process->pid;
		thread.tid = (uint32_t)syscall(SYS_gettid);
		thread.lane = (uint8_t)(process->thread_count++ % HEAP_LANES);
	}
	if (is_new && take_ring())
		publish(HEAP_START, 0, NULL, 0, 0);
	else if (is_new)
		header->unrecorded++;
}

void writer_announce(void)
{
	lock_process();
	pthread_mutex_unlock(&process->lock);
}

void writer_add_release(enum heap_function function, const void *address, size_t size)
{
	lock_process();
	if (make_room(0))
		publish(HEAP_RELEASE, function, address, size, 0);
	pthread_mutex_unlock(&process->lock);
}

/* The stack is the caller's, as it will be when this returns. */
static __attribute__((noinline)) void add_with_callers_stack(enum heap_function function,
							     const void *address, size_t size)
{
	uintptr_t stack_pointer = (uintptr_t)__builtin_dwarf_cfa() - ARCH_CFA_ABOVE_STACK_POINTER;
	struct window window = stack_window(stack_pointer, header->dump_size);
	size_t most = (window.end - window.start) / HEAP_PIECE_SIZE;

	if (!make_room(sizeof(struct heap_stack) + most * sizeof(struct heap_piece)))
		return;
	struct heap_stack *stack = (struct heap_stack *)(next_call() + 1);
	size_t count = stack_write_changes(&window, &process->lanes[thread.lane], process->scratch,
					   (struct heap_piece *)(stack + 1));

	*stack = (struct heap_stack){.stack_pointer = stack_pointer,
				     .program_counter = (uintptr_t)__builtin_return_address(0),
				     .size = (uint16_t)(window.end - stack_pointer),
				     .piece_count = (uint16_t)count,
				     .lane = thread.lane,
				     .is_cut = window.is_cut};
	publish(HEAP_ALLOCATE, function, address, size,
		sizeof(*stack) + count * sizeof(struct heap_piece));
}

void writer_add_allocation(enum heap_function function, const void *address, size_t size)
{
	ARCH_SAVE_REGISTERS();
	lock_process();
	add_with_callers_stack(function, address, size);
	pthread_mutex_unlock(&process->lock);
}
