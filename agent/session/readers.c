#include "agent/session/readers.h"

#include "agent/link/outbox.h"
#include "agent/target/describe.h"
#include "common/util.h"

bool readers_need_ftrace(const struct scope *scope)
{
	return REQUEST_FIND(scope->request, add_tracepoint) ||
	       REQUEST_FIND(scope->request, add_probe) ||
	       REQUEST_FIND(scope->request, set_tracer) || scope->start->extract;
}

bool readers_open(struct readers *readers, struct scope *scope, tw_Failure *failure)
{
	readers->scope = scope;
	if (CONFIG_PERF && !scope->start->extract && !(readers->perf = perf_new(scope)))
		return refuse(failure, tw_Failure_Kind_OTHER, "memory");
	if (CONFIG_HEAP && REQUEST_FIND(scope->request, preload_heap) && readers->perf &&
	    !heap_open(&readers->heap, scope, failure))
		return false;
	if (CONFIG_FTRACE && readers_need_ftrace(scope) &&
	    !ftrace_open(&readers->ftrace, scope, readers->perf, failure))
		return false;
	/* Only system-wide events end with their CPU. With ftrace, those give task names. */
	if (HAS_PERF(readers) && (scope->system_wide || HAS_FTRACE(readers)) &&
	    !hotplug_open(&readers->hotplug, scope))
		return refuse(failure, tw_Failure_Kind_OTHER, "memory");
	return true;
}

bool readers_attach(struct readers *readers, tw_Failure *failure)
{
	return (!HAS_PERF(readers) || perf_open(readers->perf, HAS_FTRACE(readers), failure)) &&
	       (!HAS_FTRACE(readers) || ftrace_attach(readers->ftrace, failure));
}

bool readers_have_records(const struct readers *readers)
{
	return HAS_FTRACE(readers) || HAS_HEAP(readers) ||
	       (HAS_PERF(readers) && perf_has_samples(readers->perf));
}

void readers_start(struct readers *readers)
{
	if (HAS_FTRACE(readers))
		ftrace_start(readers->ftrace);
	if (HAS_PERF(readers))
		perf_start(readers->perf);
	if (HAS_HEAP(readers))
		heap_start(readers->heap);
}

void readers_stop(struct readers *readers)
{
	if (readers->scope->stopped_at)
		return;
	if (HAS_FTRACE(readers))
		ftrace_stop(readers->ftrace);
	if (HAS_PERF(readers))
		perf_stop(readers->perf);
	if (HAS_HEAP(readers))
		heap_stop(readers->heap);
	readers->scope->stopped_at = clock_now();
}

size_t readers_watch_limit(const struct scope *scope)
{
	return (size_t)cpuset_count(&scope->possible) * (BUFFER_USE_COUNT + PERF_WATCHED_PER_CPU);
}

size_t readers_watch(struct readers *readers, struct pollfd *watched, uint64_t *due)
{
	size_t count = HAS_PERF(readers) ? perf_watch(readers->perf, watched, due) : 0;

	readers->perf_watched = count;
	if (HAS_HEAP(readers))
		*due = MIN(*due, heap_next_look(readers->heap));
	return count +
	       (HAS_FTRACE(readers) ? ftrace_watch(readers->ftrace, watched + count, due) : 0);
}

/* Perf's records tell the stack filter of all code that the heap's stacks pass through. */
static void collect_with_heap(struct readers *readers, bool thorough)
{
	heap_look(readers->heap, thorough);
	perf_collect(readers->perf);
	heap_send(readers->heap);
}

void readers_collect_woken(struct readers *readers, const struct pollfd *watched)
{
	if (HAS_HEAP(readers) && clock_now() >= heap_next_look(readers->heap))
		collect_with_heap(readers, false);
	else if (HAS_PERF(readers))
		perf_collect_woken(readers->perf, watched);
	if (HAS_FTRACE(readers))
		ftrace_collect_woken(readers->ftrace, watched + readers->perf_watched);
}

void readers_collect(struct readers *readers, uint64_t now)
{
	if (HAS_HEAP(readers))
		collect_with_heap(readers, true);
	else if (HAS_PERF(readers))
		perf_collect(readers->perf);
	if (HAS_FTRACE(readers))
		ftrace_collect(readers->ftrace, now);
}

void readers_follow_cpus(struct readers *readers, uint64_t now)
{
	struct scope *scope = readers->scope;
	const struct cpuset before = scope->online;
	struct cpuset stayed = before;

	if (CONFIG_PERF)
		hotplug_remove_departed(&readers->hotplug, &stayed);
	describe_online_cpus(&scope->online);
	if (memcmp(&before, &scope->online, sizeof(before)) == 0 &&
	    memcmp(&before, &stayed, sizeof(before)) == 0)
		return;
	tw_Message *message = MESSAGE(cpu_state, .time = now);

	cpuset_format(&scope->online, message->cpu_state.online_cpus,
		      sizeof(message->cpu_state.online_cpus));
	outbox_send(message, NO_BYTES);
	cpuset_for_each(cpu, &scope->online) {
		if (cpuset_has(&stayed, cpu))
			continue;
		if (HAS_FTRACE(readers))
			ftrace_add_cpu(readers->ftrace, cpu);
		if (HAS_PERF(readers) && !scope->stopped_at) {
			hotplug_watch(&readers->hotplug, cpu);
			perf_add_cpu(readers->perf, cpu);
		}
	}
}

void readers_finish(struct readers *readers)
{
	readers_follow_cpus(readers, readers->scope->stopped_at);
	readers_collect(readers, UINT64_MAX);
	if (HAS_PERF(readers))
		perf_finish(readers->perf);
	if (HAS_FTRACE(readers))
		ftrace_finish(readers->ftrace);
}

void readers_close(struct readers *readers)
{
	if (HAS_HEAP(readers))
		heap_free(TAKE(readers->heap));
	if (HAS_PERF(readers)) {
		perf_free(TAKE(readers->perf));
		hotplug_close(&readers->hotplug);
	}
	if (HAS_FTRACE(readers))
		ftrace_free(TAKE(readers->ftrace));
}
