#include "host/capture/explain.h"

#include <ctype.h>
#include <inttypes.h>

#include "host/base/strings.h"
#include "host/base/text.h"

const char *explain_perf_error(int code)
{
	switch (code) {
	case EACCES:
	case EPERM:
		return "no permission; run the agent as root, or lower the sysctl kernel.perf_event_paranoid";
	case ENOENT:
	case ENODEV:
	case ENXIO:
		return "the target has no such counter; `tracewire list` shows those that it has";
	case EOPNOTSUPP:
		return "the target can count it but not sample it in this way; try cpu-clock";
	case ENOSYS:
		return "the kernel lacks CONFIG_PERF_EVENTS";
	case EMFILE:
	case ENFILE:
		return "too many open files; raise `ulimit -n` for the agent, or record fewer events or CPUs";
	case EBUSY:
		return "another program has the counter for itself";
	case EINVAL:
	case ENOSPC:
	case E2BIG:
		return "the kernel refuses it, its terms or its group";
	default:
		return strerror(code);
	}
}

static bool is_denied(int code)
{
	return code == EACCES || code == EPERM;
}

/* As the user typed it, where the request is known. */
static const char *event_name(const struct session *session, uint32_t number, const char *subject)
{
	const struct event_spec *spec = request_event(&session->request, number);

	return spec && (spec->symbol || !*subject) ? spec->text : subject;
}

static void explain_tracefs(const tw_Failure *failure, struct error *error)
{
	if (is_denied(failure->error))
		fail(error,
		     "no permission to use tracefs; run the agent as root, or record only counters such as cpu-clock");
	else if (failure->kind == tw_Failure_Kind_NO_TRACEFS)
		fail(error, "cannot mount tracefs (%s); the kernel needs CONFIG_FTRACE",
		     strerror(failure->error));
	else if (failure->error == ENOMEM)
		fail(error, "not enough memory for the trace buffers; lower --buffer-size");
	else if (failure->error == ENOENT && strstr(failure->subject, "kprobe_events"))
		fail(error, "the kernel has no kprobes; it needs CONFIG_KPROBE_EVENTS");
	else if (failure->error == ENOENT && strstr(failure->subject, "uprobe_events"))
		fail(error, "the kernel has no uprobes; it needs CONFIG_UPROBE_EVENTS");
	else if (failure->error == ENOENT && strcmp(failure->subject, "hist") == 0)
		fail(error, "the kernel cannot time wake-ups; it needs CONFIG_HIST_TRIGGERS");
	else
		fail(error, "cannot use %s in tracefs: %s", failure->subject,
		     strerror(failure->error));
}

/* The kernel's words on one line, without the line that points into the one above. */
static const char *kernel_words(const tw_Failure *failure, struct buffer *words)
{
	AUTO_FREE char *copy = duplicate_text(failure->detail);

	for (char *rest = copy; rest;) {
		const char *line = trim_text(strsep(&rest, "\n"));
		const char *cause = strstr(line, "error: ");

		if (cause) {
			words->size = 0;
			buffer_add_text(words, cause + strlen("error: "));
			break;
		}
		if (*line && strcmp(line, "^") != 0)
			buffer_printf(words, "%s%s", words->size ? "; " : "", line);
	}
	return words->size ? buffer_text(words) : strerror(failure->error);
}

/* As in "vfs_read count=count", where the kernel needs BTF. */
static bool leaves_names_to_kernel(const char *definition)
{
	for (const char *at = definition; (at = strchr(at, '=')); at++)
		if (isalpha((unsigned char)at[1]) || at[1] == '_' || at[1] == '*' ||
		    strstr(at, "->"))
			return true;
	return false;
}

static void explain_event(const struct session *session, const tw_Failure *failure,
			  struct error *error)
{
	const struct event_spec *spec = request_event(&session->request, failure->request);
	const char *name = event_name(session, failure->request, failure->subject);
	AUTO(buffer_free) struct buffer words = {0};

	if (failure->kind == tw_Failure_Kind_UNKNOWN_EVENT)
		fail(error, "unknown event '%s'", name);
	else if (failure->kind == tw_Failure_Kind_BAD_FILTER)
		fail(error,
		     "%s refuses the filter '%s': %s; `tracewire list --fields %s` shows its fields",
		     name, spec && spec->filter ? spec->filter : "", kernel_words(failure, &words),
		     failure->subject);
	else if (failure->kind == tw_Failure_Kind_PERF_OPEN && !is_denied(failure->error) &&
		 session->capture_options->purpose != CAPTURE_COUNT &&
		 request_traits(&session->request, failure->request).is_shared)
		fail(error,
		     "cannot sample %s, which belongs to no task; `tracewire stat` counts it",
		     name);
	else if (failure->kind == tw_Failure_Kind_PERF_OPEN)
		fail(error, "cannot open %s: %s", name, explain_perf_error(failure->error));
	else if (failure->error == ENOENT && !failure->detail[0])
		fail(error,
		     "cannot probe %s: no such function; it may be inlined, or its module not loaded",
		     name);
	else
		fail(error, "cannot probe %s: %s%s", name, kernel_words(failure, &words),
		     leaves_names_to_kernel(name) ? "; with --vmlinux, the host looks variables up"
						  : "");
}

static void explain_missing_tracer(const char *name, struct error *error)
{
	AUTO_FREE char *symbol = duplicate_text(name);

	for (char *letter = symbol; *letter; letter++)
		*letter = (char)toupper((unsigned char)*letter);
	fail(error, "the kernel has no %s tracer; it needs CONFIG_%s_TRACER", name, symbol);
}

void explain_failure(const struct session *session, const tw_Failure *failure, struct error *error)
{
	const char *subject = failure->subject, *cause = strerror(failure->error);

	switch (failure->kind) {
	case tw_Failure_Kind_NOT_BUILT_IN:
		fail(error, "the agent was built without %s; turn it on with `make menuconfig`",
		     subject);
		break;
	case tw_Failure_Kind_NO_TRACEFS:
	case tw_Failure_Kind_TRACEFS_FILE:
		explain_tracefs(failure, error);
		break;
	case tw_Failure_Kind_UNKNOWN_EVENT:
	case tw_Failure_Kind_BAD_FILTER:
	case tw_Failure_Kind_BAD_PROBE:
	case tw_Failure_Kind_PERF_OPEN:
		explain_event(session, failure, error);
		break;
	case tw_Failure_Kind_PERF_MAP:
		fail(error,
		     "cannot map the sample buffers (%s); lower --buffer-size, or raise the sysctl kernel.perf_event_mlock_kb",
		     cause);
		break;
	case tw_Failure_Kind_NO_PROCESS:
		fail(error, "there is no process %s; -p takes the target's process ids", subject);
		break;
	case tw_Failure_Kind_BAD_COMMAND:
		fail(error, "cannot run %s: %s%s", subject, cause,
		     session->is_this_machine ? "" : "; the command runs on the target");
		break;
	case tw_Failure_Kind_NO_TRACER:
		explain_missing_tracer(subject, error);
		break;
	case tw_Failure_Kind_BAD_FUNCTION:
		fail(error,
		     "no function that the kernel can trace matches '%s'; it may be inlined. For a module that is not loaded yet, write GLOB:mod:MODULE",
		     subject);
		break;
	case tw_Failure_Kind_IN_USE:
		fail(error,
		     "another tracer is using %s, which the kernel has only one of; stop it first",
		     subject);
		break;
	case tw_Failure_Kind_BAD_CPUS:
		fail(error, "-C %s names a CPU that it lacks; it has %s",
		     session->options->cpus ? session->options->cpus : "",
		     session->target.possible_cpus);
		break;
	case tw_Failure_Kind_NO_SESSION:
		fail(error,
		     "the agent was restarted, or gave up waiting (--reconnect); the recording holds what arrived before that");
		break;
	case tw_Failure_Kind_NO_UNDO_LOG:
		fail(error,
		     "the agent has nowhere to note what it must undo (%s); it needs a writable /run, /dev/shm or /tmp",
		     cause);
		break;
	case tw_Failure_Kind_NO_ROOM:
		fail(error,
		     "cannot copy the buffer to %s (%s); nothing is lost: make room there and extract again",
		     subject, cause);
		break;
	case tw_Failure_Kind_BUSY:
		fail(error,
		     "the agent is busy with another session%s%s; wait, or start one more agent on another port",
		     failure->detail[0] ? ", " : "", failure->detail);
		break;
	default:
		fail(error, "%s%s%s%s%s", *subject ? subject : "the agent failed",
		     failure->detail[0] ? ": " : "", failure->detail, failure->error ? ": " : "",
		     failure->error ? cause : "");
	}
}

void explain_notice(const struct session *session, const tw_Notice *notice)
{
	const char *target = session->name;
	const char *name = event_name(session, notice->request, notice->subject);

	switch (notice->kind) {
	case tw_Notice_Kind_COUNTER_MISSING:
		/* `stat` shows it in its table. */
		if (session->capture_options->purpose != CAPTURE_COUNT)
			warn_user("%s: going on without %s: %s", target, name,
				  explain_perf_error(notice->error));
		break;
	case tw_Notice_Kind_NOT_ON_CPU:
		warn_user("%s: going on without %s on CPU %" PRIu64
			  " and any other core that lacks it; cpu-clock samples them all",
			  target, name, notice->count);
		break;
	case tw_Notice_Kind_OUTPUT_DROPPED:
		warn_user("%s: %" PRIu64
			  " bytes of the command's output did not fit the link; raise --backlog",
			  target, notice->count);
		break;
	case tw_Notice_Kind_TOP_LEVEL_BUSY:
		warn_user(
			"%s: another tracer uses the top-level buffer, so only markers written to $TRACEWIRE_MARKER are recorded",
			target);
		break;
	case tw_Notice_Kind_USER_ONLY:
		warn_user(
			"%s: %s leaves out the kernel; run the agent as root, or set the sysctl kernel.perf_event_paranoid to 1",
			target, name);
		break;
	case tw_Notice_Kind_EVENT_SKIPPED:
		warn_user("%s: going on without %s, which the kernel refuses: %s", target, name,
			  strerror(notice->error));
		break;
	case tw_Notice_Kind_COMMAND_LINGERS:
		warn_user("%s: waiting for the command to end; Ctrl-C %s kills it", target,
			  session->interrupted ? "again" : "twice");
		break;
	case tw_Notice_Kind_COMMAND_RUNS_ON:
		warn_user("%s: the command goes on as process %" PRIu64 "%s", target, notice->count,
			  transport_is_local(&session->channel.transport)
				  ? ""
				  : ", and its further output is discarded");
		break;
	case tw_Notice_Kind_FIRED:
		warn_user("%s: triggered", target);
		break;
	case tw_Notice_Kind_OTHER:
		warn_user("%s: %s%s%s", target, name, notice->error ? ": " : "",
			  notice->error ? strerror(notice->error) : "");
		break;
	default:
		/* The summary tells of these if they cost anything. */
		break;
	}
}
