#include "agent/perf/event_set.h"

#include <sys/ioctl.h>

#include "agent/failure.h"
#include "agent/link/outbox.h"
#include "agent/perf/attr.h"
#include "agent/perf/second_dumps.h"
#include "agent/system/files.h"
#include "config.h"

enum {
	ANY = -1,
	ATTACH_TRIES = 3
};

/* Consecutive events, the first of which leads. */
struct group {
	struct event *first, *end;
};

struct place {
	int tid, cpu;
};

static bool next_group(const struct event_set *set, struct group *group)
{
	struct event *limit = set->events + set->event_count;

	group->first = group->end ? group->end : set->events;
	if (group->first == limit)
		return false;
	for (group->end = group->first + 1; group->end < limit && group->end->in_group;)
		group->end++;
	return true;
}

static bool writes_records(const struct event *event)
{
	return event->about.tracking || event_is_sampled(event);
}

static bool group_writes_records(struct group group)
{
	for (const struct event *event = group.first; event < group.end; event++) {
		if (writes_records(event))
			return true;
	}
	return false;
}

static bool is_system_wide(const struct event_set *set, struct group group)
{
	return set->scope->system_wide || group.first->everywhere;
}

/* The counter of a PMU that several CPUs share, such as an uncore's. */
static bool is_shared(const struct event *event)
{
	return event->everywhere && event->cpus;
}

static enum ring_kind ring_kind_of(const struct event *event)
{
	return event->about.tracking ? RING_TRACKING : RING_SAMPLES;
}

static bool connect_to_ring(struct event_set *set, const struct event *event, int fd, int cpu)
{
	enum ring_kind kind = ring_kind_of(event);
	struct ring *ring = &set->rings[cpu][kind];
	/* A short-lived process's files and threads must be caught while it lives. */
	bool urgent = kind == RING_TRACKING && !set->is_private &&
		      (set->scope->start->maps || set->following);

	return (ring->page || ring_open(ring, cpu, set->ring_sizes[kind], urgent)) &&
	       ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) == 0;
}

/* Gives up one thing that the kernel may lack or forbid. False if nothing is left to give up. */
static bool relax(tw_PerfAttr *attr, int refusal)
{
	bool denied = refusal == EACCES || refusal == EPERM;

	if (denied && attr->type != PERF_TYPE_TRACEPOINT &&
	    !(attr->flags & (ATTR_EXCLUDE_KERNEL | ATTR_EXCLUDE_USER)))
		attr->flags |= ATTR_EXCLUDE_KERNEL | ATTR_EXCLUDE_HV;
	/* Newer kernels deny an ordinary user kernel frames, even of samples that have none. */
	else if (denied && attr->flags & ATTR_EXCLUDE_KERNEL &&
		 !(attr->flags & ATTR_EXCLUDE_CALLCHAIN_KERNEL))
		attr->flags |= ATTR_EXCLUDE_CALLCHAIN_KERNEL;
	else if (refusal == EINVAL && attr->flags & ATTR_BUILD_ID)
		attr->flags &= ~ATTR_BUILD_ID;
	else if (refusal == EINVAL && attr->flags & ATTR_KSYMBOL)
		attr->flags &= ~ATTR_KSYMBOL;
	else if (refusal == EINVAL && attr->flags & ATTR_INHERIT &&
		 attr->sample_type & PERF_SAMPLE_READ)
		attr->flags &= ~ATTR_INHERIT;
	else if (refusal == EINVAL && attr->read_format & READ_FORMAT_LOST)
		attr->read_format &= ~READ_FORMAT_LOST;
	else if ((refusal == EINVAL || refusal == EOPNOTSUPP) && attr->flags & ATTR_EXCLUDE_GUEST)
		attr->flags &= ~ATTR_EXCLUDE_GUEST;
	else
		return false;
	return true;
}

static void announce(struct event_set *set, struct event *event, const struct event *leader)
{
	tw_Message message = {.which_body = tw_Message_perf_event_tag};

	event->settled = true;
	if (set->is_private)
		return;
	event->about.index = set->announced++;
	event->about.leader = leader->about.index;
	message.perf_event = event->about;
	if (event->about.attr.sample_type & PERF_SAMPLE_RAW)
		message.perf_event.name[0] = '\0';
	outbox_send(&message, NO_BYTES);
}

/* The first opening finds what the kernel accepts, which then holds for every other. */
static int open_first(struct event_set *set, struct event *event, const struct event *leader,
		      int leader_fd, struct place place)
{
	tw_PerfAttr attr = event->about.attr;
	int fd;

	if (event != leader)
		attr.flags |= leader->about.attr.flags & ATTR_INHERIT;
	else if (place.tid != ANY)
		attr.flags |= ATTR_INHERIT | (set->scope->is_command ? ATTR_ENABLE_ON_EXEC : 0);
	attr.flags |= event == leader ? ATTR_DISABLED : 0;
	while ((fd = attr_open(&attr, place.tid, place.cpu, leader_fd, 0)) < 0) {
		if (set->is_private || is_shared(event) || !relax(&attr, errno))
			return -1;
	}
	if (attr.flags & ~event->about.attr.flags & ATTR_EXCLUDE_KERNEL)
		outbox_notice(tw_Notice_Kind_USER_ONLY, EACCES, event->about.request,
			      event->about.name);
	set->following |= place.tid != ANY && !(attr.flags & ATTR_INHERIT);
	event->about.attr = attr;
	announce(set, event, leader);
	return fd;
}

static int open_again(const struct event_set *set, const struct event *event, int leader_fd,
		      struct place place)
{
	tw_PerfAttr attr = event->about.attr;

	if (set->running)
		attr.flags &= ~ATTR_ENABLE_ON_EXEC;
	return attr_open(&attr, place.tid, place.cpu, leader_fd, 0);
}

static bool refuse_event(tw_Failure *failure, tw_Failure_Kind kind, const struct event *event)
{
	failure->request = event->about.request;
	return refuse(failure, kind, event->about.name);
}

/* Takes the descriptor over. */
static bool adopt(struct event_set *set, const struct event *event, int opened, struct place place,
		  tw_Failure *failure)
{
	AUTO_CLOSE int fd = opened;
	uint8_t stored[sizeof(uint64_t)];
	uint64_t id;

	if (ioctl(fd, PERF_EVENT_IOC_ID, &id) != 0 ||
	    !GROW(set->descriptors, set->descriptor_count))
		return refuse_event(failure, tw_Failure_Kind_PERF_OPEN, event);
	if (event->filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, event->filter) != 0)
		return refuse_event(failure, tw_Failure_Kind_BAD_FILTER, event);
	/* A board may have 4 CPUs of a possible 128. The event is opened now, to be inherited. */
	bool awaits_ring = writes_records(event) && !cpuset_has(&set->scope->online, place.cpu) &&
			   !set->rings[place.cpu][ring_kind_of(event)].page;

	if (writes_records(event) && !awaits_ring && !connect_to_ring(set, event, fd, place.cpu))
		return refuse_event(failure, tw_Failure_Kind_PERF_MAP, event);
	if (CONFIG_SECOND_DUMPS && event->takes_second_dumps)
		second_dumps_attach(fd);
	if (CONFIG_SECOND_DUMPS && is_second_dump(&event->about.attr))
		second_dumps_write_to(fd, place.cpu);
	set->descriptors[set->descriptor_count++] =
		(struct descriptor){.id = id,
				    .fd = take_fd(&fd),
				    .tid = place.tid,
				    .cpu = place.cpu,
				    .event = (uint32_t)(event - set->events),
				    .awaits_ring = awaits_ring};
	store_u64(stored, id, LITTLE_ENDIAN_ORDER);
	if (!set->is_private)
		outbox_send(MESSAGE(perf_ids, .index = event->about.index),
			    (struct bytes){stored, sizeof(stored)});
	return true;
}

static void close_from(struct event_set *set, size_t first)
{
	while (set->descriptor_count > first)
		close_at(&set->descriptors[--set->descriptor_count].fd);
}

/* The thread has ended, the CPU has gone offline, or it is another kind of core. */
static bool place_is_gone(const struct event *event)
{
	return errno == ESRCH || (event->settled && (errno == ENODEV || errno == ENOENT));
}

static void tell_of_other_core(const struct event_set *set, struct event *event, int cpu)
{
	if (errno != ENOENT || event->lacks_a_cpu || !event_is_sampled(event) || event->cpus ||
	    !cpuset_has(&set->scope->online, cpu))
		return;
	tw_Message *message = MESSAGE(notice, .kind = tw_Notice_Kind_NOT_ON_CPU,
				      .request = event->about.request, .count = (uint64_t)cpu);

	event->lacks_a_cpu = true;
	COPY_TEXT(message->notice.subject, event->about.name);
	outbox_send(message, NO_BYTES);
}

static bool excuse(struct event *event)
{
	if (!event->optional || event->settled)
		return false;
	event->missing = true;
	/* Whoever may not follow the kernel's code rarely gets any of its names. */
	if (event->about.tracking && !(event->about.attr.flags & ATTR_COMM))
		return true;
	outbox_notice(event->about.tracking ? tw_Notice_Kind_NO_TRACKING
					    : tw_Notice_Kind_COUNTER_MISSING,
		      errno, event->about.request, event->about.name);
	return true;
}

static bool open_group(struct event_set *set, struct group group, struct place place,
		       tw_Failure *failure)
{
	size_t first = set->descriptor_count;
	const struct event *leader = NULL;

	for (struct event *event = group.first; event < group.end; event++) {
		int leader_fd = leader ? set->descriptors[first].fd : -1;

		event->missing |= event->fallback && event > set->events && !event[-1].missing;
		if (event->missing)
			continue;
		int fd = event->settled ? open_again(set, event, leader_fd, place)
					: open_first(set, event, leader ? leader : event, leader_fd,
						     place);
		bool gone = fd < 0 && place_is_gone(event);

		if (gone)
			tell_of_other_core(set, event, place.cpu);
		if (fd < 0 && !gone && excuse(event))
			continue;
		if (fd < 0 ? !refuse_event(failure, tw_Failure_Kind_PERF_OPEN, event)
			   : !adopt(set, event, fd, place, failure)) {
			close_from(set, first);
			return gone;
		}
		leader = leader ? leader : event;
		set->descriptors[first].group_size++;
	}
	if (leader && (set->running || (leader->about.tracking &&
					!(leader->about.attr.flags & ATTR_ENABLE_ON_EXEC))))
		ioctl(set->descriptors[first].fd, PERF_EVENT_IOC_ENABLE, 0);
	return true;
}

static struct cpuset group_cpus(const struct event_set *set, struct group group)
{
	const struct scope *scope = set->scope;
	/* A map made on any CPU matters to samples on the chosen ones. */
	bool on_any = group.first->about.tracking || is_shared(group.first) || set->is_private;
	struct cpuset cpus = on_any ? scope->possible : scope->cpus, own;

	if (is_system_wide(set, group))
		cpuset_intersect(&cpus, &scope->online);
	if (group.first->cpus && cpuset_parse(&own, group.first->cpus))
		cpuset_intersect(&cpus, &own);
	return cpus;
}

static bool open_for(struct event_set *set, struct group group, int tid, tw_Failure *failure)
{
	const tw_Start *start = set->scope->start;
	struct cpuset cpus = group_cpus(set, group);

	if (tid != ANY && !group_writes_records(group) && !start->per_cpu_reads && !start->cpus[0])
		return open_group(set, group, (struct place){tid, ANY}, failure);
	cpuset_for_each(cpu, &cpus) {
		if (!open_group(set, group, (struct place){tid, cpu}, failure))
			return false;
	}
	return true;
}

static bool open_for_threads(struct event_set *set, const struct ids *threads, tw_Failure *failure)
{
	for (struct group group = {0}; next_group(set, &group);) {
		if (is_system_wide(set, group) && !open_for(set, group, ANY, failure))
			return false;
		for (size_t i = 0; !is_system_wide(set, group) && i < threads->count; i++) {
			if (!open_for(set, group, threads->items[i], failure))
				return false;
		}
	}
	return true;
}

bool event_set_open_all(struct event_set *set, tw_Failure *failure)
{
	/* A thread that starts meanwhile may or may not have inherited its events. */
	for (int tries = 1;; tries++) {
		AUTO(ids_free) struct ids before = {0}, after = {0};
		bool settled = true;

		if (!set->scope->system_wide)
			processes_list_threads(&set->scope->pids, &before);
		if (!open_for_threads(set, &before, failure))
			return false;
		if (before.count)
			processes_list_threads(&set->scope->pids, &after);
		for (size_t i = 0; i < after.count; i++) {
			if (ids_has(&before, after.items[i]))
				continue;
			settled = false;
			if (tries == ATTACH_TRIES && !set->is_private)
				outbox_loss((tw_Loss){.cause = tw_Loss_Cause_LATE_ATTACH,
						      .time = clock_now(),
						      .cpu = ANY,
						      .tid = (uint32_t)after.items[i]});
		}
		if (settled || tries == ATTACH_TRIES)
			return true;
		close_from(set, 0);
	}
}

void event_set_start(struct event_set *set)
{
	set->running = true;
	for (size_t i = 0; i < set->descriptor_count; i++) {
		const struct descriptor *descriptor = &set->descriptors[i];
		const tw_PerfEvent *about = &set->events[descriptor->event].about;

		if (descriptor->group_size && !about->tracking &&
		    !(about->attr.flags & ATTR_ENABLE_ON_EXEC))
			ioctl(descriptor->fd, PERF_EVENT_IOC_ENABLE, 0);
	}
}

void event_set_stop(struct event_set *set)
{
	set->running = false;
	/* Tracking comes last in the list, so it outlasts the samples. */
	for (size_t i = 0; i < set->descriptor_count; i++) {
		if (set->descriptors[i].group_size)
			ioctl(set->descriptors[i].fd, PERF_EVENT_IOC_DISABLE, 0);
	}
}

/* True if any descriptor was waiting. */
static bool connect_waiting(struct event_set *set, int cpu)
{
	bool any = false;

	for (size_t i = 0; i < set->descriptor_count; i++) {
		struct descriptor *descriptor = &set->descriptors[i];

		if (!descriptor->awaits_ring || descriptor->cpu != cpu || descriptor->fd < 0)
			continue;
		any = true;
		if (!connect_to_ring(set, &set->events[descriptor->event], descriptor->fd, cpu)) {
			outbox_notice(tw_Notice_Kind_OTHER, errno, 0,
				      FORMAT("going on without samples of CPU %d", cpu));
			break;
		}
		descriptor->awaits_ring = false;
	}
	return any;
}

bool event_set_open_on_cpu(struct event_set *set, int cpu)
{
	tw_Failure ignored;
	bool late = connect_waiting(set, cpu);

	for (struct group group = {0}; next_group(set, &group);) {
		struct cpuset cpus = group_cpus(set, group);

		/* The kernel moves a shared counter off a CPU that leaves, so it still counts. */
		if (is_system_wide(set, group) && !is_shared(group.first) &&
		    cpuset_has(&cpus, cpu)) {
			open_group(set, group, (struct place){ANY, cpu}, &ignored);
			late |= (!group.first->about.tracking && !group.first->everywhere) ||
				set->is_private;
		}
	}
	return late;
}

static bool is_followed(const struct event *event)
{
	return event->settled && !event->everywhere && !(event->about.attr.flags & ATTR_INHERIT);
}

bool event_set_follow_thread(struct event_set *set, int tid)
{
	tw_Failure ignored;

	for (struct group group = {0}; set->running && next_group(set, &group);) {
		if (is_followed(group.first))
			open_for(set, group, tid, &ignored);
	}
	return set->running;
}

void event_set_close_thread(struct event_set *set, int tid)
{
	for (size_t i = 0; i < set->descriptor_count; i++) {
		struct descriptor *descriptor = &set->descriptors[i];

		if (descriptor->tid == tid && is_followed(&set->events[descriptor->event]))
			close_at(&descriptor->fd);
	}
}

void event_set_sweep(struct event_set *set)
{
	size_t kept = 0;

	for (size_t i = 0; i < set->descriptor_count; i++) {
		if (set->descriptors[i].fd >= 0)
			set->descriptors[kept++] = set->descriptors[i];
	}
	set->descriptor_count = kept;
}

bool event_set_prepare(struct event_set *set, const struct scope *scope)
{
	set->scope = scope;
	set->cpu_limit = cpuset_limit(&scope->possible);
	set->rings = calloc((size_t)set->cpu_limit, sizeof(*set->rings));
	return set->rings;
}

void event_set_release(struct event_set *set)
{
	close_from(set, 0);
	for (int cpu = 0; set->rings && cpu < set->cpu_limit; cpu++) {
		ring_close(&set->rings[cpu][RING_TRACKING]);
		ring_close(&set->rings[cpu][RING_SAMPLES]);
	}
	free(set->rings);
	free(set->descriptors);
}

static int compare_id(const void *id, const void *descriptor)
{
	uint64_t wanted = *(const uint64_t *)id,
		 found = ((const struct descriptor *)descriptor)->id;

	return (wanted > found) - (wanted < found);
}

const struct event *event_set_by_id(const struct event_set *set, uint64_t id)
{
	const struct descriptor *found =
		bsearch(&id, set->descriptors, set->descriptor_count, sizeof(*found), compare_id);

	return found ? &set->events[found->event] : NULL;
}
