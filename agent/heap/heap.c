#include "agent/heap/heap.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "agent/failure.h"
#include "agent/heap/stack_changes.h"
#include "agent/link/outbox.h"
#include "agent/system/files.h"
#include "agent/target/images.h"
#include "agent/target/user_code.h"

#define SHORTEST_REST (100 * MICROSECOND)
#define LONGEST_REST (8 * MILLISECOND)

enum {
	/* Any one call fits after this much: its numbers take ten bytes each at most. */
	BATCH_SIZE = OUTBOX_DATA_MAX - 128 - STACK_CHANGES_MAX_SIZE
};

/* The agent's own view of a ring. */
struct reader {
	uint32_t pid, head, tail;
	bool ended;
	struct lane *lanes[HEAP_LANES];
};

struct heap {
	const struct scope *scope;
	int library_fd, rings_fd;
	struct heap_header *header; /* NULL until it is mapped */
	uint32_t ring_size, unrecorded;
	uint64_t rest, next_look;
	struct reader readers[HEAP_RINGS];
	struct {
		uint64_t time, address, stack_pointer, program_counter;
		uint32_t tid;
	} last; /* in the batch */
	size_t batch_size;
	uint8_t batch[OUTBOX_DATA_MAX];
};

static size_t shared_size(const struct heap *heap)
{
	return heap_ring_offset(heap->ring_size, HEAP_RINGS);
}

static bool store_library(struct heap *heap, struct bytes library)
{
	enum {
		EXECUTABLE = 0x10 /* MFD_EXEC, which kernels before 6.3 refuse and do not need */
	};
	const unsigned flags = MFD_CLOEXEC | MFD_ALLOW_SEALING;

	heap->library_fd = memfd_create(HEAP_LIBRARY_NAME, flags | EXECUTABLE);
	if (heap->library_fd < 0)
		heap->library_fd = memfd_create(HEAP_LIBRARY_NAME, flags);
	/* Sealed, since processes of several users may come to load it. */
	return heap->library_fd >= 0 &&
	       write(heap->library_fd, library.data, library.size) == (ssize_t)library.size &&
	       fcntl(heap->library_fd, F_ADD_SEALS, HEAP_RINGS_SEALS | F_SEAL_WRITE) == 0;
}

/*
 * A program waits while its ring is full, and a fast one fills a MiB in 2 ms. A ring takes memory
 * only once it is used, and larger ones could take at most a quarter of it together.
 */
static uint32_t ring_size_for(const struct scope *scope)
{
	uint64_t size = scope->buffer_size >= 2 * MIB ? MIB : 256 * KIB;

	while (sizeof(void *) == sizeof(uint64_t) && 2 * size <= MIN(scope->buffer_size, 8 * MIB) &&
	       2 * size * HEAP_RINGS <= scope->target.memory / 4)
		size *= 2;
	return (uint32_t)size;
}

static bool share_rings(struct heap *heap, const tw_PreloadHeap *wanted)
{
	heap->ring_size = ring_size_for(heap->scope);
	heap->rings_fd = memfd_create("tracewire-heap", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (heap->rings_fd < 0 || ftruncate(heap->rings_fd, (off_t)shared_size(heap)) != 0 ||
	    fcntl(heap->rings_fd, F_ADD_SEALS, HEAP_RINGS_SEALS) != 0)
		return false;
	struct heap_header *header = mmap(NULL, shared_size(heap), PROT_READ | PROT_WRITE,
					  MAP_SHARED, heap->rings_fd, 0);

	if (header == MAP_FAILED)
		return false;
	heap->header = header;
	header->magic = HEAP_MAGIC;
	header->ring_size = heap->ring_size;
	header->distance = wanted->distance;
	header->dump_size = wanted->dump_size;
	return readlink("/proc/self/ns/pid", header->pid_namespace, sizeof(header->pid_namespace)) >
		       0 ||
	       errno == ENOENT;
}

bool heap_open(struct heap **opened, const struct scope *scope, tw_Failure *failure)
{
	const struct request_item *item = REQUEST_FIND(scope->request, preload_heap);
	struct heap *heap = *opened = calloc(1, sizeof(*heap));

	if (!heap)
		return refuse(failure, tw_Failure_Kind_OTHER, "memory");
	heap->scope = scope;
	heap->rings_fd = -1;
	if (!store_library(heap, item->data) || !share_rings(heap, &item->message.preload_heap))
		return refuse(failure, tw_Failure_Kind_OTHER, "the heap library's memfd");
	outbox_send(MESSAGE(preload_heap, .distance = item->message.preload_heap.distance,
			    .dump_size = item->message.preload_heap.dump_size),
		    NO_BYTES);
	return true;
}

static void reopen_as(int agents_fd, int flags, int wanted)
{
	AUTO_CLOSE int fd = open(FORMAT("/proc/%d/fd/%d", getppid(), agents_fd), flags);

	dup2(fd, wanted);
}

void heap_preload(const struct heap *heap)
{
	char list[PATH_MAX];

	reopen_as(heap->library_fd, O_RDONLY, HEAP_LIBRARY_FD);
	reopen_as(heap->rings_fd, O_RDWR, HEAP_RINGS_FD);
	setenv("LD_PRELOAD",
	       format_into(list, sizeof(list), "/proc/self/fd/%d %s", HEAP_LIBRARY_FD,
			   getenv("LD_PRELOAD") ?: ""),
	       1);
}

/* Stacks start in the library, and a short-lived process is gone before its maps are read. */
void heap_start(const struct heap *heap)
{
	struct stat status;

	if (fstat(heap->library_fd, &status) == 0)
		images_note(&(tw_Map){.pid = (uint32_t)getpid(),
				      .device = (uint64_t)major(status.st_dev) << 32 |
						minor(status.st_dev),
				      .inode = status.st_ino},
			    FORMAT("/proc/self/fd/%d", heap->library_fd), NO_BYTES);
}

void heap_stop(struct heap *heap)
{
	heap->header->closed = true;
}

uint64_t heap_next_look(const struct heap *heap)
{
	return heap->next_look;
}

void heap_look(struct heap *heap, bool thorough)
{
	uint32_t fullest = 0;

	for (unsigned ring = 0; ring < HEAP_RINGS; ring++) {
		const struct heap_ring_state *state = &heap->header->rings[ring];
		struct reader *reader = &heap->readers[ring];

		reader->pid = state->pid;
		if (!reader->pid)
			continue;
		reader->ended = thorough && (state->superseded ||
					     (kill((pid_t)reader->pid, 0) != 0 && errno == ESRCH));
		reader->head = state->head;
		fullest = MAX(fullest, reader->head - reader->tail);
	}
	heap->rest = fullest > heap->ring_size / 4 ? heap->rest / 4 : heap->rest + heap->rest / 4;
	heap->rest = MAX(MIN(heap->rest, LONGEST_REST), SHORTEST_REST);
	heap->next_look = clock_now() + heap->rest;
}

static void send_batch(struct heap *heap, unsigned ring)
{
	if (heap->batch_size)
		outbox_send(MESSAGE(heap_calls, .pid = heap->readers[ring].pid, .ring = ring,
				    .is_32_bit = heap->header->rings[ring].is_32_bit),
			    (struct bytes){heap->batch, heap->batch_size});
	heap->batch_size = 0;
	memset(&heap->last, 0, sizeof(heap->last));
}

/* A count of 0 is an unknown one. */
static void send_loss(uint32_t pid, uint64_t time, uint64_t count)
{
	outbox_loss((tw_Loss){.cause = tw_Loss_Cause_HEAP_OVERRUN,
			      .time = time,
			      .cpu = -1,
			      .count = count,
			      .tid = pid});
}

static uint8_t *put_number(uint8_t *out, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*out++ = (uint8_t)(value | 0x80);
	*out++ = (uint8_t)value;
	return out;
}

static uint8_t *put_difference(uint8_t *out, uint64_t *last, uint64_t value)
{
	uint64_t difference = value - *last;

	*last = value;
	return put_number(out, difference << 1 ^ -(difference >> 63));
}

static uint8_t *put_call(struct heap *heap, const struct heap_call *call)
{
	uint8_t *out = heap->batch + heap->batch_size;
	bool is_other = call->tid != heap->last.tid;

	*out++ = (uint8_t)(call->step | call->function << HEAP_FUNCTION_SHIFT |
			   (is_other ? HEAP_OTHER_THREAD : 0) |
			   (heap->batch_size ? 0 : HEAP_FIRST_CALL));
	out = put_difference(out, &heap->last.time, call->time);
	if (is_other)
		out = put_number(out, heap->last.tid = call->tid);
	return put_number(put_difference(out, &heap->last.address, call->address), call->size);
}

/* Returns the size of the call's record, or 0 if that makes no sense. */
static size_t add_call(struct heap *heap, struct reader *reader, const struct heap_call *record,
		       struct stack_filter *filter)
{
	/* Copies, as the program could change them after they are checked. */
	const struct heap_call call = *record;
	const struct heap_stack *stack_record = (const void *)(record + 1), stack = *stack_record;
	struct lane **lane = &reader->lanes[stack.lane % HEAP_LANES];
	size_t size = sizeof(call);

	if (call.step == HEAP_LOSS) {
		send_loss(reader->pid, call.time, call.size);
		return size;
	}
	if (call.step > HEAP_RELEASE || call.function > HEAP_MUNMAP ||
	    (call.step == HEAP_ALLOCATE && (stack.piece_count > HEAP_LANE_SIZE / HEAP_PIECE_SIZE ||
					    (!*lane && !(*lane = calloc(1, sizeof(**lane)))))))
		return 0;
	uint8_t *out = put_call(heap, &call);

	if (call.step == HEAP_ALLOCATE) {
		out = put_difference(out, &heap->last.stack_pointer, stack.stack_pointer);
		out = put_difference(out, &heap->last.program_counter, stack.program_counter);
		out = stack_changes_code(*lane, &stack, (const void *)(stack_record + 1), filter,
					 put_number(out, stack.size));
		size += sizeof(stack) + stack.piece_count * sizeof(struct heap_piece);
	}
	heap->batch_size = (size_t)(out - heap->batch);
	return size;
}

static uint8_t *ring_memory(const struct heap *heap, unsigned ring)
{
	return (uint8_t *)heap->header + heap_ring_offset(heap->ring_size, ring);
}

static void send_ring(struct heap *heap, unsigned ring)
{
	struct heap_ring_state *state = &heap->header->rings[ring];
	struct reader *reader = &heap->readers[ring];
	struct stack_filter filter =
		user_code_filter(0, state->is_32_bit, heap->scope->target.machine);

	for (uint32_t unread; (unread = reader->head - reader->tail);) {
		size_t at = reader->tail & (heap->ring_size - sizeof(uint64_t));
		size_t size = add_call(heap, reader, (const void *)(ring_memory(heap, ring) + at),
				       heap->scope->start->keep_stack_data ? NULL : &filter);

		/* The program has written over the ring. */
		if (!size || size > unread || unread > heap->ring_size) {
			send_loss(reader->pid, clock_now(), 0);
			size = unread;
		}
		reader->tail += (uint32_t)size;
		if (heap->batch_size > BATCH_SIZE) {
			state->tail = reader->tail;
			send_batch(heap, ring);
		}
	}
	state->tail = reader->tail;
	send_batch(heap, ring);
}

static void forget_ring(struct reader *reader)
{
	for (unsigned lane = 0; lane < HEAP_LANES; lane++)
		free(reader->lanes[lane]);
	*reader = (struct reader){0};
}

static void reclaim_ring(struct heap *heap, unsigned ring)
{
	struct heap_ring_state *state = &heap->header->rings[ring];

	forget_ring(&heap->readers[ring]);
	madvise(ring_memory(heap, ring), heap->ring_size + HEAP_RING_SLACK, MADV_REMOVE);
	state->head = state->tail = state->lost = state->superseded = 0;
	state->pid = 0;
}

void heap_send(struct heap *heap)
{
	uint32_t unrecorded = heap->header->unrecorded;

	for (unsigned ring = 0; ring < HEAP_RINGS; ring++) {
		const struct reader *reader = &heap->readers[ring];

		if (!reader->pid)
			continue;
		send_ring(heap, ring);
		uint32_t lost = heap->header->rings[ring].lost;

		if (lost && (reader->ended || heap->scope->stopped_at))
			send_loss(reader->pid, clock_now(), lost);
		if (reader->ended)
			reclaim_ring(heap, ring);
	}
	if (unrecorded != heap->unrecorded)
		send_loss(0, clock_now(), 0);
	heap->unrecorded = unrecorded;
}

void heap_free(struct heap *heap)
{
	for (unsigned ring = 0; ring < HEAP_RINGS; ring++)
		forget_ring(&heap->readers[ring]);
	if (heap->header) {
		heap_stop(heap);
		/* A process that runs on still has the descriptor. */
		madvise(ring_memory(heap, 0), shared_size(heap) - HEAP_HEADER_SIZE, MADV_REMOVE);
		munmap(heap->header, shared_size(heap));
	}
	close_at(&heap->library_fd);
	close_at(&heap->rings_fd);
	free(heap);
}
