/* What a perf.data file says about itself, in its header or, from a pipe, among its records. */
#pragma once

#include "host/base/buffer.h"
#include "host/layouts/perf_file.h"
#include "host/layouts/tracing_data.h"
#include "host/sources/source.h"

struct perfdata_event {
	tw_PerfEvent about;
	struct buffer ids; /* as PerfIds carries them */
};

struct perfdata_image {
	const char *path;
	tw_FileIdentity identity;
};

struct simpleperf_records {
	struct buffer formats, kallsyms;
	struct buffer joined; /* of the `parts` records so far that make up a large one */
	uint64_t parts;
	uint64_t understood; /* records, of types that perf does not have */
};

struct perfdata {
	const char *name;
	struct bytes file;
	tw_Target target;
	tw_Started started;
	struct buffer command_line;
	struct tracing_data tracing;
	VECTOR(struct perfdata_event) events;
	VECTOR(struct perfdata_image) images;
	struct simpleperf_records simpleperf;
	struct bytes records;
	bool is_folder;
	bool damaged;
	struct error damage; /* the first */
};

/* False if nothing can be read. Otherwise `damaged` says whether something cannot. */
bool perfdata_read_layout(struct perfdata *data, struct error *error);
/* After the descriptions among the records have been read too. */
void perfdata_finish_layout(struct perfdata *data);
void perfdata_free(struct perfdata *data);

void perfdata_read_feature(struct perfdata *data, uint64_t feature, struct bytes contents);
void perfdata_add_build_id(struct perfdata *data, const struct perf_record *record);
/* A newer perf puts the kernel's build-id in the record that maps it, and in no table. */
void perfdata_read_kernel_map(struct perfdata *data, const struct perf_record *record);
/* The bytes that follow some of perf's own records, outside their stated size. */
struct bytes perfdata_appendix(const struct perf_record *record, struct cursor *records);
