/* What the files of the scheduler state machine share. */
#pragma once

#include "host/analyses/schedule/schedule.h"

enum {
	HISTORY_LENGTH = 4096
};

struct tracked_task {
	struct sched_task about;
	enum task_state state;
	uint64_t since;
	int cpu;
	struct activity waker;
	bool woken_early; /* while still on its CPU */
	int left_cpu;
	uint64_t moved_at;
};

struct past_activity {
	uint64_t from, to;
	struct activity activity;
};

struct tracked_cpu {
	int number;
	bool selected;
	bool known;		   /* whether `task` is */
	bool offline;		   /* since its last event */
	size_t absence;		   /* the first of the target's that is not over by that event */
	struct tracked_task *task; /* NULL: idle */
	uint64_t told_until, last_event, lost_at;
	struct open_interrupt {
		uint64_t since;
		const char *name; /* NULL: none is open */
	} irq, softirq;
	VECTOR(struct past_activity) history; /* a ring, once it is full */
	size_t history_total;
};

struct machine {
	struct target *target;
	struct tracked_cpu *cpus;
	int cpu_count;
	struct map tasks;
	uint64_t first_event, last_event;
	bool has_switches, switches_from_perf;
};

struct schedule {
	struct timeline *timeline;
	const struct selection *selection;
	uint64_t from, to;
	bool started, selects_all_tasks;
	struct sched_decoder decoder;
	VECTOR(struct schedule_listener) listeners;
	void (*take_inference)(void *context, const struct inference *inference);
	void *inference_context;
	VECTOR(struct machine *) machines; /* by target index */
	VECTOR(struct tracked_task *) tasks;
};

static inline struct tracked_cpu *machine_cpu(const struct machine *machine, int cpu)
{
	return cpu >= 0 && cpu < machine->cpu_count ? &machine->cpus[cpu] : NULL;
}

/* The CPU's task, idle, offline or unknown, interrupts aside. */
struct activity cpu_activity(const struct tracked_cpu *cpu);
/* The absence that overlaps the time from the CPU's last event to `time`, or NULL. */
const struct absence *cpu_absence(const struct machine *machine, struct tracked_cpu *cpu,
				  uint64_t time);
/* Whether it runs the kernel thread that takes it offline, which is then never seen to leave. */
bool cpu_runs_stopper(const struct tracked_cpu *cpu);
/* Tells that the CPU did this from where its last span ended. */
void cpu_tell(struct schedule *schedule, const struct machine *machine, struct tracked_cpu *cpu,
	      struct activity activity, uint64_t until);
void cpu_end_irq(struct schedule *schedule, const struct machine *machine, struct tracked_cpu *cpu,
		 uint64_t time);
void cpu_end_softirq(struct schedule *schedule, const struct machine *machine,
		     struct tracked_cpu *cpu, uint64_t time);
