#include "host/analyses/spans/gaps.h"

/* The time of the latest loss plus one, so that 0 is none. A loss is dated by its gap's end. */
struct latest_losses {
	uint64_t anywhere, everywhere;
	VECTOR(uint64_t) by_cpu;
};

struct target_gaps {
	struct latest_losses ftrace, perf;
};

static void note_loss(struct latest_losses *latest, const struct record *loss)
{
	latest->anywhere = loss->time + 1;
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
		note_loss(&(*target)->ftrace, loss);
	if (cause != tw_Loss_Cause_FTRACE_OVERRUN && cause != tw_Loss_Cause_FTRACE_DROPPED)
		note_loss(&(*target)->perf, loss);
}

bool gaps_follow(const struct gaps *gaps, const struct record *begin, enum span_owner owner)
{
	size_t index = begin->target->index, cpu = (size_t)begin->cpu;
	const struct target_gaps *target =
		index < gaps->targets.count ? gaps->targets.items[index] : NULL;

	if (!target)
		return false;
	const struct latest_losses *latest = begin->buffer ? &target->ftrace : &target->perf;
	uint64_t lost_before = latest->anywhere;

	/* A thread may have been on any CPU meanwhile. */
	if (owner == SPAN_OF_CPU)
		lost_before = MAX(latest->everywhere,
				  cpu < latest->by_cpu.count ? latest->by_cpu.items[cpu] : 0);
	return lost_before > begin->time + 1;
}

void gaps_free(struct gaps *gaps)
{
	vector_for_each(target, &gaps->targets) {
		if (*target) {
			vector_free(&(*target)->ftrace.by_cpu);
			vector_free(&(*target)->perf.by_cpu);
		}
		free(*target);
	}
	vector_free(&gaps->targets);
}
