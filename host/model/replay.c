#include "host/model/replay.h"

#include <sys/mman.h>

#include "host/model/transient_code.h"

/* What the export last said of a thread. */
struct written_task {
	const char *comm;
	int pid;
};

static void add_comm(struct perf_builder *builder, const struct perf_origin *origin,
		     const struct record *record, uint16_t misc)
{
	bool named = record->comm != target_comm(record->target, -1);

	perf_begin(builder, PERF_RECORD_COMM, misc);
	perf_add_u32(builder, (uint32_t)origin->pid);
	perf_add_u32(builder, (uint32_t)origin->tid);
	perf_add_string(builder, named ? record->comm : "");
	perf_end_with_origin(builder, origin);
}

static void add_mmap(struct replay *replay, struct perf_builder *builder,
		     const struct perf_origin *origin, const struct mapping *mapping)
{
	const tw_FileIdentity *identity = &mapping->file->identity;
	bool by_id = replay->with_build_ids && identity->build_id.size &&
		     identity->build_id.size <= PERF_BUILD_ID_SIZE;

	if (!map_put(&replay->known_files, mapping->file->index, (void *)mapping->file))
		vector_push(&replay->files, mapping->file);
	perf_begin(builder, PERF_RECORD_MMAP2,
		   (origin->pid < 0 ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER) |
			   (by_id ? PERF_MISC_MMAP_BUILD_ID : 0));
	perf_add_u32(builder, (uint32_t)origin->pid);
	perf_add_u32(builder, (uint32_t)origin->tid);
	perf_add_u64(builder, mapping->start);
	perf_add_u64(builder, mapping->end - mapping->start);
	perf_add_u64(builder, mapping->offset);
	if (by_id) {
		buffer_add_uint(builder->out, identity->build_id.size, 4, LITTLE_ENDIAN_ORDER);
		buffer_add(builder->out, identity->build_id.bytes, PERF_BUILD_ID_SIZE);
	} else {
		perf_add_u64(builder, 0);
		perf_add_u64(builder, mapping->file->index + UINT64_C(1));
		perf_add_u64(builder, 0);
	}
	perf_add_u32(builder, PROT_READ | PROT_EXEC);
	perf_add_u32(builder, MAP_PRIVATE);
	perf_add_string(builder, mapping->file->path);
	perf_end_with_origin(builder, origin);
}

void replay_add_kernel_map(struct replay *replay, const struct mapping *mapping,
			   struct perf_builder *builder)
{
	add_mmap(replay, builder, &(struct perf_origin){.id = REPLAY_TRACKING_ID, .pid = -1},
		 mapping);
}

static bool still_covered(const struct address_space *written, const struct address_space *space)
{
	vector_for_each(mapping, &written->mappings) {
		if (!address_space_find(space, mapping->start) ||
		    !address_space_find(space, mapping->end - 1))
			return false;
	}
	return true;
}

static void add_changed_maps(struct replay *replay, struct perf_builder *builder,
			     const struct perf_origin *origin, const struct record *record,
			     const struct address_space *space)
{
	struct address_space *written = map_get(&replay->spaces, (uint32_t)space->pid);

	if (!written) {
		written = NEW(struct address_space);
		map_put(&replay->spaces, (uint32_t)space->pid, written);
	}
	if (written->generation == space->generation)
		return;
	/* Only an exec takes mappings away. */
	if (!still_covered(written, space)) {
		add_comm(builder, origin, record, PERF_RECORD_MISC_COMM_EXEC);
		written->mappings.count = 0;
	}
	vector_for_each(mapping, &space->mappings) {
		const struct mapping *old = address_space_find(written, mapping->start);

		if (!old || memcmp(old, mapping, sizeof(*old)) != 0)
			add_mmap(replay, builder, origin, mapping);
	}
	written->generation = space->generation;
	written->mappings.count = 0;
	vector_for_each(mapping, &space->mappings)
		vector_push(&written->mappings, *mapping);
}

static void add_code_changes(struct replay *replay, struct perf_builder *builder,
			     const struct perf_origin *origin, const struct transient_code *code)
{
	while (replay->code_changes < code->changes.count) {
		const struct code_change *change = &code->changes.items[replay->code_changes++];

		perf_begin(builder, PERF_RECORD_KSYMBOL, 0);
		perf_add_u64(builder, change->start);
		perf_add_u32(builder, change->size);
		buffer_add_uint(builder->out, change->type, sizeof(change->type),
				builder->big_endian);
		buffer_add_uint(builder->out, change->flags, sizeof(change->flags),
				builder->big_endian);
		perf_add_string(builder, change->name);
		perf_end_with_origin(builder, origin);
	}
}

void replay_prepare(struct replay *replay, const struct record *record, int pid,
		    struct perf_builder *builder)
{
	struct perf_origin origin = {REPLAY_TRACKING_ID, record->time,	      pid,
				     record->tid,	 MAX(record->cpu, 0), true};

	if (record->tid > 0) {
		struct written_task *written = map_get(&replay->tasks, (uint32_t)record->tid);

		if (!written) {
			written = NEW(struct written_task);
			map_put(&replay->tasks, (uint32_t)record->tid, written);
		}
		if (written->comm != record->comm || written->pid != pid)
			add_comm(builder, &origin, record, 0);
		*written = (struct written_task){record->comm, pid};
	}
	if (replay->with_maps)
		add_code_changes(replay, builder, &origin, transient_code_of(record->target));
	if (!replay->with_maps || !record->space)
		return;
	if (record->target->kernel_space.mappings.count)
		add_changed_maps(replay, builder,
				 &(struct perf_origin){.id = REPLAY_TRACKING_ID, .pid = -1}, record,
				 &record->target->kernel_space);
	origin.pid = record->space->pid;
	if (origin.pid >= 0)
		add_changed_maps(replay, builder, &origin, record, record->space);
}

static void free_space(void *space)
{
	vector_free(&((struct address_space *)space)->mappings);
	free(space);
}

void replay_free(struct replay *replay)
{
	vector_free(&replay->files);
	map_free(&replay->tasks, free);
	map_free(&replay->spaces, free_space);
	map_free(&replay->known_files, NULL);
}
