#include "host/capture/request/syscalls.h"

#include <inttypes.h>

#include "host/base/text.h"
#include "host/capture/query.h"
#include "host/capture/request/syscall_taps.h"
#include "host/layouts/syscalls/choice.h"
#include "host/layouts/syscalls/taps.h"

#define TAPS_PATTERN TAP_SYSTEM ":" TAP_PREFIX "*"

typedef VECTOR(uint32_t) number_list;

static void free_numbers(number_list *numbers)
{
	vector_free(numbers);
}

static bool takes_descriptors(const struct architecture *abi, const char *choice)
{
	struct signatures all = signatures_of(abi);

	for (const struct signature *call = all.items; call < all.items + all.count; call++) {
		if (call->kinds & (KIND_BIT(FD) | KIND_BIT(POLLED)) &&
		    syscall_is_chosen(choice, call->name))
			return true;
	}
	return false;
}

/* A descriptor's path is known only if nothing that opened or closed it is left out. */
static struct recorded_calls recorded_calls_of(const struct session *session)
{
	const struct architecture *kernel = architecture_of_machine(session->target.machine);
	const char *choice = session->options->syscalls;

	return (struct recorded_calls){
		.abis = {kernel, &architectures[kernel->compat]},
		.choice = choice,
		.follows_descriptors = !session->options->cpus &&
				       (takes_descriptors(kernel, choice) ||
					takes_descriptors(&architectures[kernel->compat], choice)),
	};
}

static void add_numbers(number_list *numbers, const struct recorded_calls *recorded,
			const struct architecture *abi)
{
	struct signatures all = signatures_of(abi);

	for (const struct signature *call = all.items; call < all.items + all.count; call++) {
		if (!call_is_recorded(recorded, call))
			continue;
		if (call->is_socketcall)
			vector_push(numbers,
				    constant_named(constants_of(abi, "call"), "socketcall")->value);
		if (call->number != UINT32_MAX)
			vector_push(numbers, call->number);
	}
}

static int compare_numbers(const void *a, const void *b)
{
	return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

/* The kernel cannot tell a 32-bit process's numbers from a 64-bit one's, so both pass. */
static void add_filter(struct buffer *filter, const struct recorded_calls *recorded)
{
	AUTO(free_numbers) number_list numbers = {0};

	for (size_t i = 0; i < ARRAY_SIZE(recorded->abis); i++)
		add_numbers(&numbers, recorded, recorded->abis[i]);
	vector_sort(&numbers, compare_numbers);
	for (size_t i = 0; i < numbers.count;) {
		uint32_t first = numbers.items[i], last = first;

		while (i < numbers.count && numbers.items[i] <= last + 1)
			last = numbers.items[i++];
		buffer_add_text(filter, filter->size ? "||" : "");
		if (first == last)
			buffer_printf(filter, "id==%" PRIu32, first);
		else
			buffer_printf(filter, "id>=%" PRIu32 "&&id<=%" PRIu32, first, last);
	}
	/* The return from a signal handler forgets its number on the way. */
	if (filter->size && (syscall_is_chosen(recorded->choice, "rt_sigreturn") ||
			     syscall_is_chosen(recorded->choice, "sigreturn")))
		buffer_add_text(filter, "||id==-1||id==0xffffffff");
}

static struct event_spec *add_event(struct request *request, const char *pattern, bool optional)
{
	vector_push(&request->events.specs, (struct event_spec){.kind = SPEC_TRACEPOINT,
								.text = pattern,
								.pattern = pattern,
								.stack.mode = CALL_GRAPH_NO,
								.optional = optional});
	return &vector_last(&request->events.specs);
}

static bool add_calls(struct request *request, const struct session *session,
		      const struct recorded_calls *recorded, struct error *error)
{
	AUTO(buffer_free) struct buffer text = {0};
	const char *filter = NULL, *alias = NULL;

	if (*recorded->choice) {
		add_filter(&text, recorded);
		if (!text.size)
			return fail_usage(error, "--syscalls: %s has no call named %s",
					  machine_architecture_name(session->target.machine),
					  recorded->choice);
		filter = arena_copy(&request->arena, text.data, text.size);
		text.size = 0;
		buffer_printf(&text, SYSCALL_CHOICE_ALIAS "%s", recorded->choice);
		alias = arena_copy(&request->arena, text.data, text.size);
	}
	struct event_spec *entry = add_event(request, "raw_syscalls:sys_enter", false);

	entry->stack.mode = CALL_GRAPH_UNSAID;
	entry->filter = filter;
	entry->alias = alias;
	add_event(request, "raw_syscalls:sys_exit", false)->filter = filter;
	return true;
}

/* NULL if the target can have taps. */
static const char *why_no_taps(struct session *session, const struct recorded_calls *recorded)
{
	AUTO(buffer_free) struct buffer unread = {0};
	struct error refusal;

	if (!syscall_taps_know(recorded->abis[0]))
		return "tracewire does not know this architecture's registers";
	if (!session_has_feature(session, tw_Feature_FEATURE_SYSCALLS))
		return "its agent is old, or was built without SYSCALLS";
	if (session_read(session, tw_Query_Root_ROOT_TRACEFS, "README", &unread, &refusal) &&
	    !session_read(session, tw_Query_Root_ROOT_TRACEFS, "kprobe_events", &unread, &refusal))
		return refusal.code == ENOENT ? "its kernel lacks CONFIG_KPROBE_EVENTS"
					      : "its kernel forbids kprobes, as under lockdown";
	return NULL;
}

bool syscalls_choose_events(struct request *request, struct session *session, struct error *error)
{
	if (!session->capture)
		return fail_usage(error, "--syscalls needs a target to look at; name one with -t");
	struct recorded_calls recorded = recorded_calls_of(session);

	if (!add_calls(request, session, &recorded, error))
		return false;
	add_event(request, "signal:signal_deliver", true);
	const char *obstacle = why_no_taps(session, &recorded);

	if (obstacle) {
		warn_user("%s: recording system calls without their strings and paths: %s",
			  session->name, obstacle);
		return true;
	}
	add_event(request, TAPS_PATTERN, true)->text = "the system calls' strings and paths";
	if (recorded.follows_descriptors)
		add_event(request, "task:task_newtask", true)->alias = SYSCALL_FORKS_ALIAS;
	return true;
}

static bool has_taps(const struct request *request)
{
	vector_for_each(spec, &request->events.specs) {
		if (spec->optional && !spec->dropped && spec->pattern &&
		    strcmp(spec->pattern, TAPS_PATTERN) == 0)
			return true;
	}
	return false;
}

void syscalls_add_probes(struct request *request, struct session *session)
{
	AUTO(buffer_free) struct buffer readme = {0};
	struct recorded_calls recorded = recorded_calls_of(session);
	struct error unused;

	if (!has_taps(request))
		return;
	session_read(session, tw_Query_Root_ROOT_TRACEFS, "README", &readme, &unused);
	syscall_taps_add(&request->frames, &recorded,
			 strstr(buffer_text(&readme), "return probes support: $retval, $arg<N>"));
}

void syscalls_ask_at_start(tw_Start *start, const struct session *session,
			   const struct capture_options *options)
{
	/* A file that begins later must not take them for its own. */
	start->descriptors = !request_keeps_data(session->options) && !options->rotate_size &&
			     !options->rotate_time;
	/* They tell which processes are 32-bit. */
	start->maps |= architecture_of_machine(session->target.machine)->compat;
}
