#include "agent/perf/faults.h"

#include <sys/resource.h>

#include "agent/arch/arch.h"
#include "agent/perf/fault_program.h"
#include "common/crash.h"
#include "common/sample_pack.h"
#include "common/util.h"

bool faults_open(struct faults *faults, const tw_Target *target)
{
	struct rlimit lockable;

	if (faults->is_open)
		return true;
	/* Before Linux 5.11, maps count against this limit even for root. */
	getrlimit(RLIMIT_MEMLOCK, &lockable);
	setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){RLIM_INFINITY, RLIM_INFINITY});
	faults->addresses = fault_map_create(sizeof(struct saved_address), SAVED_ADDRESSES);
	faults->stacks = fault_map_create(sizeof(struct saved_stack), SAVED_STACKS);
	faults->program = fault_program_attach(target, faults->addresses, faults->stacks);
	setrlimit(RLIMIT_MEMLOCK, &lockable);
	faults->stack_pointer = arch_user_registers(target->machine).stack_pointer;
	faults->is_open = true;
	if (faults->program < 0)
		faults_close(faults);
	return faults->is_open;
}

void faults_close(struct faults *faults)
{
	if (!faults->is_open)
		return;
	close_at(&faults->program);
	close_at(&faults->addresses);
	close_at(&faults->stacks);
	faults->is_open = false;
}

static uint64_t fault_address(const struct faults *faults, uint32_t tid)
{
	struct saved_address saved;

	return fault_map_read(faults->addresses, tid % SAVED_ADDRESSES, &saved) && saved.tid == tid
		       ? saved.address
		       : UNKNOWN_FAULT_ADDRESS;
}

/* Adds what was saved after a dump's `valid` bytes, and returns how many it then has. */
static size_t extend_dump(const struct faults *faults, uint32_t tid, uint64_t stack_pointer,
			  uint8_t *dump, size_t valid, size_t room)
{
	static struct saved_stack saved;

	if (!fault_map_read(faults->stacks, tid % SAVED_STACKS, &saved) || saved.tid != tid ||
	    saved.tid_again != tid || !saved.size)
		return valid;
	uint64_t end = saved.start + saved.size - stack_pointer;

	/* Only below an overflowed stack is it known that what lies in between holds nothing. */
	if (end > room + SAVED_STACK_SIZE || (valid && saved.start > stack_pointer + valid))
		return valid;
	for (; valid < MIN(end, room); valid++) {
		uint64_t at = stack_pointer + valid - saved.start;

		dump[valid] = at < SAVED_STACK_SIZE ? saved.memory[at] : 0;
	}
	return valid;
}

void faults_complete(const struct faults *faults, struct perf_record *record,
		     struct perf_sample *sample, const tw_PerfAttr *attr)
{
	static _Alignas(uint64_t) uint8_t copy[PERF_RECORD_MAX_SIZE];
	const uint8_t *start = record->body.data - PERF_HEADER_SIZE;
	size_t size = record->body.size + PERF_HEADER_SIZE;
	struct sample_shape shape = sample_shape_of(record, sample, faults->stack_pointer);
	/* The dump's room ends the record, but for the size of its valid part. */
	size_t head = shape.stack_offset + sizeof(uint64_t), last_word = size - sizeof(uint64_t);

	memcpy(copy, start, size);
	store_u64(copy + FAULT_ADDRESS_PLACE, fault_address(faults, (uint32_t)sample->origin.tid),
		  NATIVE_ORDER);
	if (shape.stack_offset && head < last_word)
		store_u64(copy + last_word,
			  extend_dump(faults, shape.tid, shape.stack_pointer, copy + head,
				      sample->stack.size, last_word - head),
			  NATIVE_ORDER);
	*record = perf_record_over((struct bytes){copy, size}, NATIVE_ORDER);
	perf_sample_parse(record, attr, sample);
}
