#include "host/analyses/spans/gaps.h"

#include "host/model/coming_losses.h"

/* The times at which the latest gaps ended. */
struct latest_losses {
	uint64_t anywhere, everywhere;
	VECTOR(uint64_t) by_cpu;
};

struct target_gaps {
	struct latest_losses by_path[LOSS_PATH_COUNT];
};

static void note_loss(struct latest_losses *latest, const struct record *loss)
{
	latest->anywhere = loss->time;
	if (loss->cpu < 0 || loss->cpu >= loss->target->cpu_count)
		latest->everywhere = latest->anywhere;
	else
		*vector_slot(&latest->by_cpu, (size_t)loss->cpu) = latest->anywhere;
}

void gaps_add(struct gaps *gaps, const struct record *loss)
{
	tw_Loss_Cause cause = loss->loss_cause;
	struct target_gaps **target = vector_slot(&gaps->targets, loss->target->index);

	if (cause == tw_Loss_Cause_PERF_THROTTLED || cause == tw_Loss_Cause_TRACKING_OVERRUN)
		return;
	if (!*target)
		*target = NEW(struct target_gaps);
	if (cause != tw_Loss_Cause_PERF_OVERRUN)
		note_loss(&(*target)->by_path[THROUGH_FTRACE], loss);
	if (cause != tw_Loss_Cause_FTRACE_OVERRUN && cause != tw_Loss_Cause_FTRACE_DROPPED)
		note_loss(&(*target)->by_path[THROUGH_PERF], loss);
}

bool gaps_within(const struct gaps *gaps, const struct record *begin, uint64_t now,
		 enum span_owner owner)
{
	size_t index = begin->target->index, cpu = (size_t)begin->cpu;
	enum loss_path path = begin->buffer ? THROUGH_FTRACE : THROUGH_PERF;

	/* A thread may have been on any CPU meanwhile, and a request may end on any. */
	if (owner != SPAN_OF_CPU && target_is_losing(begin->target, path, now))
		return true;
	if (index >= gaps->targets.count || !gaps->targets.items[index])
		return false;
	const struct latest_losses *latest = &gaps->targets.items[index]->by_path[path];

	if (owner != SPAN_OF_CPU)
		return latest->anywhere > begin->time;
	return latest->everywhere > begin->time ||
	       (cpu < latest->by_cpu.count && latest->by_cpu.items[cpu] > begin->time);
}

void gaps_free(struct gaps *gaps)
{
	vector_for_each(target, &gaps->targets) {
		if (*target) {
			vector_free(&(*target)->by_path[THROUGH_FTRACE].by_cpu);
			vector_free(&(*target)->by_path[THROUGH_PERF].by_cpu);
		}
		free(*target);
	}
	vector_free(&gaps->targets);
}
