#include "host/analyses/tables/schema.h"

const struct sql_column sql_columns[SQL_COLUMN_COUNT] = {
	[SQL_TIME] = {.name = "time"},
	[SQL_DURATION] = {.name = "duration"},
	[SQL_TARGET] = {"target", .is_text = true, .repeats = true},
	[SQL_CPU] = {"cpu", .repeats = true},
	[SQL_PID] = {"pid", .repeats = true},
	[SQL_TID] = {"tid", .repeats = true},
	[SQL_COMM] = {"comm", .is_text = true, .repeats = true},
	[SQL_EVENT] = {"event", .is_text = true, .repeats = true},
	[SQL_FIELDS] = {"fields", .is_text = true},
	[SQL_TEXT] = {"text", .is_text = true},
	[SQL_INSTANCE] = {"instance", .is_text = true, .repeats = true},
	[SQL_STACK] = {"stack", .repeats = true},
	[SQL_STACK_END] = {"stack_end", .is_text = true, .repeats = true},
	[SQL_PERIOD] = {.name = "period"},
	[SQL_DEPTH] = {"depth", .repeats = true},
	[SQL_ADDRESS] = {"address", .is_text = true},
	[SQL_FUNCTION] = {"function", .is_text = true, .repeats = true},
	[SQL_MODULE] = {"module", .is_text = true, .repeats = true},
	[SQL_FILE] = {"file", .is_text = true, .repeats = true},
	[SQL_LINE] = {"line", .repeats = true},
	[SQL_INLINED] = {"inlined", .repeats = true},
	[SQL_KERNEL] = {"kernel", .repeats = true},
	[SQL_TOTAL] = {.name = "total"},
	[SQL_DELTA] = {.name = "delta"},
	[SQL_TIME_ENABLED] = {.name = "time_enabled"},
	[SQL_TIME_RUNNING] = {.name = "time_running"},
	[SQL_STATE] = {"state", .is_text = true, .repeats = true},
	[SQL_WAKER] = {"waker", .is_text = true, .repeats = true},
	[SQL_WAKER_TID] = {"waker_tid", .repeats = true},
	[SQL_KIND] = {"kind", .is_text = true, .repeats = true},
	[SQL_NAME] = {"name", .is_text = true, .repeats = true},
	[SQL_QUEUED] = {.name = "queued"},
	[SQL_CAUSE] = {"cause", .is_text = true, .repeats = true},
	[SQL_COUNT] = {.name = "count"},
	[SQL_ARCH] = {"arch", .is_text = true},
	[SQL_RELEASE] = {"release", .is_text = true},
	[SQL_CPUS] = {.name = "cpus"},
	[SQL_WALL] = {.name = "wall"},
};

#define WHERE SQL_TARGET, SQL_CPU, SQL_PID, SQL_TID, SQL_COMM

const struct sql_table sql_tables[SQL_TABLE_COUNT] = {
	[SQL_EVENTS] = {"events",
			"-e and a tracepoint or a probe",
			{SQL_TIME, WHERE, SQL_EVENT, SQL_FIELDS, SQL_STACK, SQL_STACK_END, SQL_TEXT,
			 SQL_INSTANCE}},
	[SQL_SAMPLES] = {"samples",
			 "-e cpu-clock",
			 {SQL_TIME, WHERE, SQL_EVENT, SQL_PERIOD, SQL_ADDRESS, SQL_FUNCTION,
			  SQL_MODULE, SQL_STACK, SQL_STACK_END}},
	[SQL_FRAMES] = {"frames",
			"-g",
			{SQL_STACK, SQL_DEPTH, SQL_ADDRESS, SQL_FUNCTION, SQL_MODULE, SQL_FILE,
			 SQL_LINE, SQL_INLINED, SQL_KERNEL}},
	[SQL_COUNTERS] = {"counters",
			  "a group of counters",
			  {SQL_TIME, WHERE, SQL_EVENT, SQL_TOTAL, SQL_DELTA, SQL_TIME_ENABLED,
			   SQL_TIME_RUNNING}},
	[SQL_RUNS] = {"runs", "-e sched", {SQL_TIME, SQL_DURATION, WHERE}},
	[SQL_WAITS] = {"waits",
		       "-e sched",
		       {SQL_TIME, SQL_DURATION, WHERE, SQL_STATE, SQL_WAKER, SQL_WAKER_TID}},
	[SQL_SPANS] = {"spans",
		       "events that pair, such as -e irq",
		       {SQL_TIME, SQL_DURATION, WHERE, SQL_KIND, SQL_NAME, SQL_FIELDS, SQL_STACK,
			SQL_QUEUED}},
	[SQL_UNPAIRED] = {"unpaired",
			  NULL,
			  {SQL_TIME, WHERE, SQL_KIND, SQL_NAME, SQL_FIELDS, SQL_STACK, SQL_CAUSE}},
	[SQL_LOSSES] = {"losses", NULL, {SQL_TIME, SQL_TARGET, SQL_CPU, SQL_CAUSE, SQL_COUNT}},
	[SQL_TARGETS] = {"targets",
			 NULL,
			 {SQL_TARGET, SQL_ARCH, SQL_RELEASE, SQL_CPUS, SQL_TIME, SQL_WALL}},
};

size_t sql_column_count(const struct sql_table *table)
{
	size_t count = 0;

	while (count < SQL_MAX_COLUMNS && table->columns[count] != SQL_NO_COLUMN)
		count++;
	return count;
}
