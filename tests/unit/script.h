/* A source whose pieces a test writes beforehand. Its target has one tracepoint, test:hit. */
#pragma once

#include "host/layouts/perf_builder.h"
#include "host/model/timeline.h"

struct script {
	struct source source;
	bool big_endian;
	unsigned target; /* that the next pieces are for */
	VECTOR(struct piece) pieces;
	size_t given;
	struct arena arena;
	struct buffer records; /* for script_perf */
	struct perf_builder builder;
};

enum {
	SCRIPT_HIT_ID = 7
};

struct script *script_new(bool big_endian, const char *possible_cpus);
/* Makes it the current one. */
void script_add_target(struct script *script, unsigned number, const char *possible_cpus);
void script_message(struct script *script, const tw_Message *message, struct bytes data);
void script_mark(struct script *script, uint64_t time);
/* Lasts as long as the script. */
struct bytes script_hit_payload(struct script *script, int tid, uint32_t number);
/* A page with one event. */
void script_hit(struct script *script, int cpu, uint64_t time, int tid, uint32_t number);
/* Its kernel id is its index + 1. */
void script_perf_event(struct script *script, tw_PerfEvent event);
/* What was added through `builder`. */
void script_perf(struct script *script, int cpu);
struct timeline *script_open(struct script *script, const struct selection *selection);
/* NULL at the end. */
const struct record *script_next(struct timeline *timeline);
uint64_t script_hit_number(const struct record *record);
