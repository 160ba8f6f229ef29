#include "host/capture/held_tracking.h"
#include "host/layouts/messages.h"
#include "host/layouts/perf_builder.h"
#include "tests/unit/unit.h"

enum {
	PIDS = 3000,
	STEPS = 60000,
	REACH = 200,
	FIRST_FREE_PID = 2
};

/* A machine on which each step starts a process. A program is known by its address. */
struct machine {
	struct held_tracking held;
	struct buffer records;
	struct perf_builder builder;
	uint64_t time, programs[PIDS], ended[PIDS];
	bool lives[PIDS];
	int last_pid;
	size_t sent;
};

static void add_task(struct machine *machine, uint32_t type, int pid, int parent)
{
	perf_begin(&machine->builder, type, 0);
	for (int i = 0; i < 4; i++)
		perf_add_u32(&machine->builder, (uint32_t)(i % 2 ? parent : pid));
	perf_add_u64(&machine->builder, machine->time);
	perf_end(&machine->builder);
}

static int start(struct machine *machine, int parent)
{
	int pid = machine->last_pid;

	do
		pid = pid + 1 < PIDS ? pid + 1 : FIRST_FREE_PID;
	while (machine->lives[pid]);
	machine->lives[machine->last_pid = pid] = true;
	machine->programs[pid] = machine->programs[parent];
	add_task(machine, PERF_RECORD_FORK, pid, parent);
	return pid;
}

static void end(struct machine *machine, int pid)
{
	machine->lives[pid] = false;
	machine->ended[pid] = machine->time;
	add_task(machine, PERF_RECORD_EXIT, pid, 1);
}

static void map_program(struct machine *machine, int pid)
{
	perf_begin(&machine->builder, PERF_RECORD_MMAP, 0);
	perf_add_u32(&machine->builder, (uint32_t)pid);
	perf_add_u32(&machine->builder, (uint32_t)pid);
	perf_add_u64(&machine->builder, machine->programs[pid] = machine->time);
	perf_add_u64(&machine->builder, 1);
	perf_add_u64(&machine->builder, 0);
	perf_add_string(&machine->builder, "/bin/program");
	perf_end(&machine->builder);
}

static void step(struct machine *machine, unsigned *seed)
{
	machine->time++;
	machine->records.size = 0;
	buffer_fill(&machine->records, 0, CHUNK_HEADER_SIZE);
	int pid = start(machine, 1), old = FIRST_FREE_PID + rand_r(seed) % 100;

	map_program(machine, pid);
	/* A daemon has its maps from a grandparent that is long gone. */
	if (rand_r(seed) % 2000 == 0) {
		int middle = start(machine, pid);

		start(machine, middle);
		end(machine, middle);
	}
	end(machine, pid);
	if (machine->lives[old] && !machine->programs[old])
		end(machine, old);
	chunk_write_header(
		(uint8_t *)machine->records.data,
		&(struct chunk){.bytes.size = machine->records.size - CHUNK_HEADER_SIZE});
	held_tracking_add(
		&machine->held,
		&(struct frame){.kind = FRAME_TRACKING, .payload = buffer_bytes(&machine->records)},
		REACH);
	machine->sent += machine->records.size;
}

/* Returns the bytes that were held. */
static size_t replay(struct machine *machine, uint64_t programs[PIDS])
{
	AUTO(buffer_free) struct buffer plain = {0};
	struct perf_record record;
	struct perf_task task;
	struct perf_mmap map;
	struct chunk chunk;
	size_t size = 0;

	for (struct frame frame; held_tracking_take(&machine->held, &frame);) {
		struct cursor payload = frame_contents(&frame, &plain);

		size += cursor_left(&payload);
		CU_ASSERT_FATAL(chunk_read(&payload, &chunk));
		for (struct cursor records = cursor_over(chunk.bytes, machine->builder.big_endian);
		     perf_record_next(&records, &record);) {
			if (record.type == PERF_RECORD_FORK && perf_task_parse(&record, &task))
				programs[task.pid] = programs[task.parent_pid];
			else if (record.type == PERF_RECORD_MMAP && perf_mmap_parse(&record, &map))
				programs[map.pid] = map.start;
		}
	}
	return size;
}

TEST(recent_and_living_processes_keep_their_maps_however_often_pids_wrap)
{
	for (unsigned round = 0; round < 2; round++) {
		AUTO_FREE struct machine *machine = NEW(struct machine);
		AUTO_FREE uint64_t *programs = allocate(PIDS, sizeof(*programs));
		unsigned seed = round, daemons = 0;

		machine->builder = (struct perf_builder){&machine->records, round, 0};
		machine->held.census.big_endian = round;
		/* These ran before the recording began. */
		for (machine->last_pid = 1; machine->last_pid < 100; machine->last_pid++)
			machine->lives[machine->last_pid] = true;
		while (machine->time < STEPS)
			step(machine, &seed);
		CU_ASSERT(replay(machine, programs) < machine->sent / 20);
		for (int pid = FIRST_FREE_PID; pid < PIDS; pid++) {
			daemons += machine->lives[pid];
			if (machine->lives[pid] || machine->ended[pid] >= STEPS - REACH)
				CU_ASSERT_EQUAL(programs[pid], machine->programs[pid]);
		}
		CU_ASSERT(daemons > 10);
		held_tracking_free(&machine->held);
		buffer_free(&machine->records);
	}
}
