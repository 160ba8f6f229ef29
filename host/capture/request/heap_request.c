#include "host/capture/request/heap_request.h"

#include <gelf.h>

#include "common/cpuset.h"
#include "host/base/files.h"
#include "host/base/strings.h"
#include "host/base/text.h"
#include "host/capture/link/agents.h"
#include "host/capture/query.h"
#include "host/capture/request/request_probes.h"
#include "host/layouts/architectures.h"
#include "host/layouts/heap_probes.h"

#define USUAL_PATH "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"

enum {
	MOST_NESTED_SCRIPTS = 5,
	/* Allocations come in bursts, and the kernel's buffer takes each dump at its full size. */
	PROBE_DUMP_SIZE = 8192,
	PROBE_BUFFER_SIZE = 32 << 20,
	PROBE_SHARE_OF_MEMORY = 16,
};

/* What will run, as far as the target lets that be seen. */
struct program {
	char *path;
	const struct architecture *architecture; /* NULL: not known */
	bool is_static;
};

static void program_free(struct program *program)
{
	free(program->path);
}

static bool read_start(struct session *session, const char *path, struct buffer *start)
{
	tw_Query query = {.kind = tw_Query_Kind_READ};
	struct answer answer;
	struct error ignored;

	if (!COPY_TEXT(query.path, path) || !session_ask(session, &query, &answer, &ignored))
		return false;
	buffer_free(start);
	*start = answer.data;
	return true;
}

static char *agents_path_variable(struct session *session)
{
	AUTO(buffer_free) struct buffer variables = {0};

	read_start(session, "/proc/self/environ", &variables);
	names_for_each(variable, &variables) {
		if (starts_with(variable, "PATH="))
			return duplicate_text(variable + strlen("PATH="));
	}
	return duplicate_text(USUAL_PATH);
}

/* The program's absolute path, or NULL. */
static char *find_program(struct session *session, const char *name, struct buffer *start)
{
	AUTO_FREE char *folders =
		strchr(name, '/') ? duplicate_text("") : agents_path_variable(session);

	for (char *rest = folders, *folder; (folder = strsep(&rest, ":"));) {
		AUTO_FREE char *path =
			*name == '/'
				? duplicate_text(name)
				: format_text("%s%s/%s", *folder == '/' ? "" : "/proc/self/cwd/",
					      folder, name);

		if (read_start(session, path, start))
			return TAKE(path);
	}
	return NULL;
}

static void read_elf_headers(struct buffer *start, struct program *program)
{
	elf_version(EV_CURRENT);
	Elf *elf = elf_memory(start->data, start->size);
	GElf_Ehdr header;
	GElf_Phdr segment;

	if (elf && gelf_getehdr(elf, &header)) {
		program->architecture = architecture_of_elf(header.e_machine);
		program->is_static = true;
		for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
			program->is_static &= segment.p_type != PT_INTERP;
	}
	elf_end(elf);
}

static struct program inspect(struct session *session, const char *name)
{
	AUTO(buffer_free) struct buffer start = {0};
	struct program program = {0};

	if (!session->capture)
		return program;
	program.path = find_program(session, name, &start);
	for (int i = 0; i < MOST_NESTED_SCRIPTS && program.path; i++) {
		const char *text = buffer_text(&start);

		if (!starts_with(text, "#!")) {
			read_elf_headers(&start, &program);
			break;
		}
		text += 2 + strspn(text + 2, " \t");
		AUTO_FREE char *interpreter = duplicate(text, strcspn(text, " \t\n"));

		free(program.path);
		program.path = find_program(session, interpreter, &start);
	}
	return program;
}

static bool add_spec(struct event_list *list, struct request_builder *builder, const char *object,
		     const struct heap_probe *probe, bool on_return)
{
	struct stack_setting stack = builder->target->stack;
	AUTO_FREE char *text = format_text("%s:libc:%s/name=" HEAP_PROBE_PREFIX "%s%s/ %s",
					   on_return ? "uretprobe" : "uprobe", probe->name,
					   probe->name, on_return ? HEAP_PROBE_RETURN : "",
					   on_return ? "result=$retval" : probe->arguments);

	if (!event_list_parse(list, text, &builder->request->arena, builder->error))
		return false;
	struct event_spec *spec = &vector_last(&list->specs);

	spec->object = arena_copy(&builder->request->arena, object, strlen(object));
	spec->ignores_source = true;
	/* Through perf, which disturbs only the traced processes. */
	spec->sampling.period = 1;
	spec->stack.mode = CALL_GRAPH_NO;
	if (probe->returns_block && !on_return) {
		spec->stack.mode = stack.mode == CALL_GRAPH_FP ? CALL_GRAPH_FP : CALL_GRAPH_DWARF;
		spec->stack.dump_size = stack.dump_size ?: PROBE_DUMP_SIZE;
	}
	return true;
}

/* False if it cannot be probed. Of several names for one function, the first is taken. */
static bool try_function(struct request_builder *builder, const char *object,
			 const struct heap_probe *probe, struct interner *places, bool *is_new)
{
	struct event_list trial = {0};
	uint64_t number;
	bool found = add_spec(&trial, builder, object, probe, false) &&
		     probes_place(builder, trial.specs.items, 1);
	const char *place = found ? trial.specs.items->definitions->text : "";

	vector_free(&trial.specs);
	*is_new = found && intern_number(places, place, strcspn(place, " "), &number);
	return found;
}

/*
 * Probes are turned on and off in this order. So an allocation is seen whole only while all that
 * could release it is seen too, and no call seems to stay open because its return was not yet seen.
 */
enum round {
	RETURNS,
	RELEASES,
	RESIZES,
	ALLOCATIONS,
};

static bool is_in_round(const struct heap_probe *probe, enum round round)
{
	bool resizes = probe->function == HEAP_REALLOC || probe->function == HEAP_MREMAP;

	if (!probe->returns_block)
		return round == RELEASES;
	return round == RETURNS || round == (resizes ? RESIZES : ALLOCATIONS);
}

static bool add_probes(struct request_builder *builder, const char *object)
{
	AUTO(interner_free) struct interner places = {0};
	uint32_t chosen = 0;

	for (size_t i = 0; heap_probes[i].name; i++) {
		bool is_new;
		bool found = try_function(builder, object, &heap_probes[i], &places, &is_new);

		if (!found && i == 0)
			return false;
		if (!found && heap_probes[i].function == HEAP_FREE)
			warn_user("%s: every block will seem to leak, as free cannot be probed: %s",
				  builder->session->name, builder->error->text);
		chosen |= (uint32_t)is_new << i;
	}
	for (enum round round = RETURNS; round <= ALLOCATIONS; round++) {
		for (size_t i = 0; heap_probes[i].name; i++) {
			if (chosen >> i & 1 && is_in_round(&heap_probes[i], round) &&
			    !add_spec(&builder->request->events, builder, object, &heap_probes[i],
				      round == RETURNS))
				return false;
		}
	}
	if (builder->target->heap.distance)
		warn_user("%s: probes cannot sample, so they record every allocation",
			  builder->session->name);
	return true;
}

bool heap_request_add_probes(struct request_builder *builder, char **command)
{
	const struct target_options *target = builder->target;

	if (!target->heap.is_wanted)
		return true;
	if (!builder->program)
		return fail_usage(builder->error, "--heap needs a command, or -p");
	AUTO(program_free) struct program program = inspect(builder->session, builder->program);

	if (target->pids.count)
		return add_probes(builder, program.is_static ? program.path : "libc") ||
		       fail_within(builder->error,
				   "--heap needs probes for -p, though not for a command");
	if (program.is_static && !add_probes(builder, program.path))
		warn_user("%s: %s is static and cannot be probed, so --heap sees only the dynamic "
			  "programs that it starts: %s",
			  builder->session->name, command[0], builder->error->text);
	return true;
}

bool heap_request_add_library(struct request_builder *builder, char **command)
{
	const struct target_options *target = builder->target;
	struct session *session = builder->session;

	if (!target->heap.is_wanted || target->pids.count)
		return true;
	if (!session_has_feature(session, tw_Feature_FEATURE_HEAP))
		return fail(builder->error, "--heap needs a newer agent, or one built with HEAP");
	if (!session->capture)
		return fail_usage(builder->error,
				  "--heap needs a look at the target, so name it with -t");
	AUTO(program_free) struct program program = inspect(session, command[0]);
	const struct architecture *own = program.architecture;
	const char *machine =
		machine_with_byte_order(session->target.machine, session->target.big_endian);
	bool is_compat =
		own && own->name && own != architecture_of_machine(session->target.machine);
	AUTO_FREE char *path = heap_library_find(is_compat ? own->name : machine, builder->error);
	AUTO(buffer_free) struct buffer library = {0};

	if (!path || !read_whole_file(path, &library, builder->error))
		return false;
	buffer_add_message_frame(
		&builder->request->frames, FRAME_CONTROL,
		MESSAGE(preload_heap, .distance = target->heap.distance,
			.dump_size = MIN(MAX(target->stack.dump_size ?: HEAP_LARGEST_DUMP, KIB),
					 HEAP_LARGEST_DUMP)),
		buffer_bytes(&library));
	builder->needs_maps = true;
	return true;
}

uint64_t heap_request_buffer_size(const struct request_builder *builder)
{
	const tw_Target *target = &builder->session->target;
	const struct event_spec *first = request_event(builder->request, 1);
	struct cpuset online;

	if (!builder->target->heap.is_wanted || !first || first->kind != SPEC_UPROBE ||
	    !cpuset_parse(&online, target->online_cpus))
		return 0;
	return MIN(target->memory / PROBE_SHARE_OF_MEMORY / (uint64_t)MAX(cpuset_count(&online), 1),
		   PROBE_BUFFER_SIZE);
}
