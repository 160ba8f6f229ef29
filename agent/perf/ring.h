#pragma once

/* Maps one of perf's ring buffers, and reads its records. */

#include "common/cursor.h"
#include "common/perf_flags.h"
#include "common/sample_pack.h"
#include "common/wire.pb.h"

/* What every record says of itself, so that any of them can be placed without its event. */
#define COMMON_SAMPLE_TYPE                                                                         \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU)

/*
 * One CPU's perf buffer, which many events write to. It belongs to an event on the agent itself,
 * so it does not end with any traced thread. All zero is closed.
 */
struct ring {
	struct perf_event_mmap_page *page;
	int fd;
	const uint8_t *data;
	size_t size;
	uint64_t tail;
	size_t unread; /* when it was last looked at */
	uint64_t tail_at_look;
	bool may_hide_loss; /* it may have been full after its latest record */
};

/* Down to a power of two. */
size_t ring_round_size(size_t size);
/* Rounds the size, and lowers it further to what the user may lock. */
bool ring_open(struct ring *ring, int cpu, size_t size, bool wake_at_once);
void ring_close(struct ring *ring);
/* Notes how far the kernel has written. */
void ring_look(struct ring *ring);
/* The first unread record, or no bytes. One that wraps around is copied to `joined`. */
struct bytes ring_next(const struct ring *ring, uint8_t joined[PERF_RECORD_MAX_SIZE]);
/* For looking ahead in a copy of the struct: the kernel is not told. */
void ring_skip(struct ring *ring, size_t size);
/* False if there was none. */
bool ring_read_one(struct ring *ring, void (*take)(void *context, struct bytes record),
		   void *context);
/* Calls `take` for each record that the last look saw. */
void ring_read(struct ring *ring, void (*take)(void *context, struct bytes record), void *context);
/*
 * The kernel reports a loss only with the next record, so this causes a PERF_RECORD_COMM, and
 * looks. False if the agent could not run on that CPU.
 */
bool ring_shake_out_loss(struct ring *ring, int cpu);
