#include "host/exports/perfetto/tracks.h"

struct thread_track {
	uint64_t uuid;
	int pid;
	const char *comm;
};

static struct target_tracks *tracks_new(struct writer *writer, const struct target *target)
{
	struct target_tracks *tracks = NEW(struct target_tracks);
	size_t target_count;
	AUTO_FREE char *release = duplicate_text(writer_printable(writer, target->about.kernel));

	timeline_targets(writer->analysis->timeline, &target_count);
	tracks->target = target;
	tracks->sequence = sequence_new(writer, target, NULL);
	tracks->label = format_text(target_count > 1 ? " (%s)" : "%.0s", target->name);
	/* Perfetto reads a task's state by the kernel's version. */
	perfetto_SystemInfo system = {
		.has_utsname = true,
		.utsname = {"Linux", release, writer_printable(writer, target->about.machine)}};

	if (release[0])
		write_message(writer, tracks->sequence, perfetto_TracePacket_system_info_tag,
			      perfetto_SystemInfo_fields, &system);
	return tracks;
}

struct target_tracks *tracks_of(struct writer *writer, const struct target *target)
{
	struct target_tracks *tracks = map_get(&writer->targets, target->index);

	if (!tracks) {
		tracks = tracks_new(writer, target);
		map_put(&writer->targets, target->index, tracks);
	}
	return tracks;
}

void tracks_free(void *pointer)
{
	struct target_tracks *tracks = pointer;

	sequence_free(tracks->sequence);
	map_free(&tracks->threads, free);
	free(tracks->label);
	free(tracks);
}

static void describe(struct writer *writer, const struct target_tracks *tracks,
		     const perfetto_TrackDescriptor *track)
{
	write_message(writer, tracks->sequence, perfetto_TracePacket_track_descriptor_tag,
		      perfetto_TrackDescriptor_fields, track);
}

/* A thread's track has an even number, and the process that it leads has the next. */
static uint64_t new_uuid(struct writer *writer)
{
	return 2 * ++writer->track_count;
}

static void describe_thread(struct writer *writer, const struct target_tracks *tracks, int tid,
			    const struct thread_track *thread)
{
	bool named = strcmp(thread->comm, "<...>") != 0;

	describe(writer, tracks,
		 &(perfetto_TrackDescriptor){
			 .uuid = thread->uuid,
			 .has_thread = true,
			 .thread = {thread->pid, tid,
				    named ? writer_printable(writer, thread->comm) : NULL}});
	if (!named || thread->pid != tid)
		return;
	AUTO_FREE char *name = format_text("%s%s", thread->comm, tracks->label);

	describe(writer, tracks,
		 &(perfetto_TrackDescriptor){.uuid = thread->uuid + 1,
					     .has_process = true,
					     .process = {tid, writer_printable(writer, name)}});
}

uint64_t task_track(struct writer *writer, struct target_tracks *tracks, int pid, int tid, int cpu,
		    const char *comm)
{
	if (tid <= 0)
		return named_track(writer, tracks, tid ? "unknown task" : "idle", cpu);
	struct thread_track *thread = map_get(&tracks->threads, (uint64_t)tid);

	if (!thread) {
		thread = NEW(struct thread_track);
		*thread = (struct thread_track){new_uuid(writer), pid > 0 ? pid : tid, NULL};
		map_put(&tracks->threads, (uint64_t)tid, thread);
	}
	if (thread->comm != comm) {
		thread->comm = comm;
		describe_thread(writer, tracks, tid, thread);
	}
	return thread->uuid;
}

/* Names are told apart by their addresses, which last as long as the timeline. */
static uint64_t keyed_track(struct writer *writer, struct target_tracks *tracks, const char *name,
			    int cpu, unsigned lane, perfetto_TrackDescriptor track)
{
	uint64_t key[] = {tracks->target->index, (uintptr_t)name, (uint64_t)cpu, track.parent_uuid,
			  lane};
	size_t index = interned_index(intern(&writer->track_keys, key, sizeof(key)));

	if (index < writer->keyed_tracks.count)
		return writer->keyed_tracks.items[index];
	AUTO_FREE char *title = cpu < 0 ? format_text("%s%s", name, tracks->label)
					: format_text("CPU %d %s%s", cpu, name, tracks->label);

	track.uuid = new_uuid(writer);
	track.name = writer_printable(writer, title);
	describe(writer, tracks, &track);
	vector_push(&writer->keyed_tracks, track.uuid);
	return track.uuid;
}

uint64_t named_track(struct writer *writer, struct target_tracks *tracks, const char *name, int cpu)
{
	return child_track(writer, tracks, name, cpu, 0, 0);
}

uint64_t child_track(struct writer *writer, struct target_tracks *tracks, const char *name, int cpu,
		     uint64_t parent, unsigned lane)
{
	return keyed_track(
		writer, tracks, name, cpu, lane,
		(perfetto_TrackDescriptor){.has_parent_uuid = parent, .parent_uuid = parent});
}

uint64_t counter_track(struct writer *writer, struct target_tracks *tracks, const char *name,
		       int cpu, uint64_t task)
{
	return keyed_track(writer, tracks, name, cpu, 0,
			   (perfetto_TrackDescriptor){.has_counter = true,
						      .has_parent_uuid = task,
						      .parent_uuid = task});
}

void begin_slice(struct writer *writer, struct target_tracks *tracks, uint64_t time, uint64_t track,
		 const char *name)
{
	uint64_t name_id = event_name_id(writer, tracks->sequence, name);
	struct open_event open =
		begin_event(writer->out, tracks, time, track, perfetto_TrackEvent_Type_SLICE_BEGIN);

	put_number(writer->out, perfetto_TrackEvent_name_iid_tag, name_id);
	end_event(writer->out, open);
}

void end_slice(struct writer *writer, const struct target_tracks *tracks, uint64_t time,
	       uint64_t track)
{
	end_event(writer->out, begin_event(writer->out, tracks, time, track,
					   perfetto_TrackEvent_Type_SLICE_END));
}
