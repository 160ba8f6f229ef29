#include "agent/perf/second_dumps.h"

#include <sys/ioctl.h>

#include "agent/perf/bpf.h"
#include "common/util.h"

#define OWN_NAME "tracewire"

/* BPF_PROG_LOAD's part of union bpf_attr as of Linux 5.17, which a toolchain may predate. */
struct load_request {
	uint32_t type, instruction_count;
	uint64_t instructions, license;
	uint64_t log_and_flags[3];
	char name[16];
	uint64_t device_and_attach_type;
	uint32_t types_fd, function_size;
	uint64_t functions;
	uint32_t function_count, lines_and_attach_target[6], relocation_count;
	uint64_t maps, relocations;
	uint32_t relocation_size;
};

/* The start of struct bpf_prog_info. */
struct program_info {
	uint32_t type, others[15];
	char name[16];
};

enum {
	PROGRAM = SECOND_DUMP_MAPS,
	DESCRIPTOR_COUNT
};

static int descriptors[DESCRIPTOR_COUNT] = {-1, -1, -1};

static int create_map(uint32_t type, uint32_t value_size, int count)
{
	uint32_t request[] = {type, sizeof(uint32_t), value_size, (uint32_t)count};

	return bpf(BPF_MAP_CREATE, request, sizeof(request));
}

/* While one of those runs, the kernel silently drops the samples of an event with a program. */
static bool has_others_tracing_programs(void)
{
	for (uint32_t ids[2] = {0}; bpf(BPF_PROG_GET_NEXT_ID, ids, sizeof(ids)) == 0;) {
		ids[0] = ids[1];
		AUTO_CLOSE int fd = bpf(BPF_PROG_GET_FD_BY_ID, ids, sizeof(ids[0]));
		struct program_info about = {0};
		struct {
			uint32_t fd, size;
			uint64_t about;
		} request = {(uint32_t)fd, sizeof(about), (uintptr_t)&about};

		bpf(BPF_OBJ_GET_INFO_BY_FD, &request, sizeof(request));
		if ((about.type == BPF_PROG_TYPE_KPROBE ||
		     about.type == BPF_PROG_TYPE_TRACEPOINT) &&
		    !starts_with(about.name, OWN_NAME))
			return true;
	}
	return false;
}

static int load(const struct second_dump_program *program)
{
	uintptr_t instructions = (uintptr_t)(program + 1),
		  relocations = instructions + program->instruction_count * BPF_INSTRUCTION_SIZE;
	struct {
		uint64_t data, log;
		uint32_t size, log_size;
	} types = {.data = relocations + program->relocation_count * BPF_RELOCATION_SIZE,
		   .size = program->types_size};
	AUTO_CLOSE int types_fd = bpf(BPF_BTF_LOAD, &types, sizeof(types));
	uint32_t function[] = {0, program->function_type};
	struct load_request request = {
		.type = BPF_PROG_TYPE_PERF_EVENT,
		.instruction_count = program->instruction_count,
		.instructions = instructions,
		.license = (uintptr_t) "Dual MIT/GPL",
		.name = OWN_NAME,
		.types_fd = (uint32_t)types_fd,
		.function_size = sizeof(function),
		.functions = (uintptr_t)function,
		.function_count = 1,
		.relocation_count = program->relocation_count,
		.maps = (uintptr_t)descriptors,
		.relocations = relocations,
		.relocation_size = BPF_RELOCATION_SIZE,
	};

	return bpf(BPF_PROG_LOAD, &request,
		   offsetof(struct load_request, relocation_size) + sizeof(uint32_t));
}

bool second_dumps_open(struct bytes program, int cpu_limit)
{
	const struct second_dump_program *header = (const void *)program.data;

	if (program.size < sizeof(*header) || has_others_tracing_programs())
		return false;
	descriptors[SECOND_DUMP_SCRATCH_MAP] =
		create_map(BPF_MAP_TYPE_ARRAY, header->scratch_size, cpu_limit);
	descriptors[SECOND_DUMP_OUTPUT_MAP] =
		create_map(BPF_MAP_TYPE_PERF_EVENT_ARRAY, sizeof(int), cpu_limit);
	descriptors[PROGRAM] = load(header);
	if (descriptors[PROGRAM] < 0)
		second_dumps_close();
	return descriptors[PROGRAM] >= 0;
}

void second_dumps_close(void)
{
	for (size_t i = 0; i < DESCRIPTOR_COUNT; i++)
		close_at(&descriptors[i]);
}

void second_dumps_attach(int event_fd)
{
	ioctl(event_fd, PERF_EVENT_IOC_SET_BPF, descriptors[PROGRAM]);
}

void second_dumps_write_to(int event_fd, int cpu)
{
	struct {
		uint32_t map, unused;
		uint64_t key, value;
	} request = {(uint32_t)descriptors[SECOND_DUMP_OUTPUT_MAP], 0, (uintptr_t)&cpu,
		     (uintptr_t)&event_fd};

	bpf(BPF_MAP_UPDATE_ELEM, &request, sizeof(request));
}
