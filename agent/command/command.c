#include "agent/command/command.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "agent/command/login.h"
#include "agent/failure.h"
#include "agent/heap/heap.h"
#include "agent/link/hosts.h"
#include "agent/link/outbox.h"
#include "agent/system/affinity.h"
#include "agent/system/files.h"
#include "agent/system/signals.h"

enum {
	/* Out of the way of the numbers that scripts use. */
	MARKER_FD = 200,
	EXIT_CANNOT_RUN = 126,
	EXIT_BY_SIGNAL = 128
};

/* How long it may take to end before the user is told. */
#define LINGER_TIME SECOND
/* How long it is waited for when nobody could order it killed, or it was not asked to end. */
#define PARTING_TIME (5 * SECOND)
#define CHECK_INTERVAL (100 * MILLISECOND)

static bool is_program(const char *path)
{
	struct stat status;

	if (stat(path, &status) != 0)
		return false;
	errno = S_ISDIR(status.st_mode) ? EISDIR : EACCES;
	return S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

static bool find_program(const char *name, char path[PATH_MAX])
{
	const char *folders = getenv("PATH");

	if (strchr(name, '/'))
		return is_program(format_into(path, PATH_MAX, "%s", name));
	if (!folders)
		folders = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin";
	do {
		int length = (int)strcspn(folders, ":");

		if (is_program(format_into(path, PATH_MAX, "%.*s/%s", MAX(length, 1),
					   length ? folders : ".", name)))
			return true;
		folders += length;
	} while (*folders++);
	errno = ENOENT;
	return false;
}

bool command_check(const struct request_item *item, tw_Failure *failure)
{
	const char *name = (const char *)item->data.data;
	char path[PATH_MAX];

	return find_program(name, path) || refuse(failure, tw_Failure_Kind_BAD_COMMAND, name);
}

/* The login cannot reach into tracefs, so it is given the file through a descriptor. */
static void export_marker_path(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_PATH | O_CLOEXEC);
	const char *shared = FORMAT("/proc/%d/fd/%d", getpid(), MARKER_FD);

	setenv("TRACEWIRE_MARKER", login_share(fd) && dup2(fd, MARKER_FD) >= 0 ? shared : path, 1);
}

static _Noreturn void run_child(const struct request_item *item, const int standard[STREAM_COUNT],
				int gate, const struct command_settings *settings)
{
	char **arguments = split_words(item->data);
	char path[PATH_MAX], go;

	signals_reset();
	for (int fd = 0; fd < STREAM_COUNT; fd++)
		dup2(standard[fd], fd);
	/* It would otherwise hold the instance and the undo log open until it is released. */
	close_all_except(STREAM_COUNT, gate, -1);
	if (settings->marker_path)
		export_marker_path(settings->marker_path);
	if (CONFIG_HEAP && settings->heap)
		heap_preload(settings->heap);
	descriptor_limit_restore();
	affinity_restore();
	if (!arguments || !arguments[0] || !find_program(arguments[0], path))
		_exit(EXIT_CANNOT_RUN);
	if (login_become()) {
		if (!settings->may_outlive_agent)
			prctl(PR_SET_PDEATHSIG, SIGTERM);
		if (read(gate, &go, 1) != 1)
			_exit(EXIT_CANNOT_RUN);
		execv(path, arguments);
	}
	dprintf(STDERR_FILENO, "tracewire-agent: cannot run %s: %s\n", path,
		errno == ENOENT ? "its interpreter or dynamic loader is missing" : strerror(errno));
	_exit(EXIT_CANNOT_RUN);
}

static bool open_standard(struct command *command, const tw_Command *wanted,
			  int standard[STREAM_COUNT])
{
	if (wanted->stdout_fd) {
		standard[0] = fcntl((int)wanted->stdin_fd, F_DUPFD_CLOEXEC, STREAM_COUNT);
		standard[1] = fcntl((int)wanted->stdout_fd, F_DUPFD_CLOEXEC, STREAM_COUNT);
		standard[2] = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STREAM_COUNT);
		return standard[1] >= 0;
	}
	/* One that shares a terminal must stay in its foreground group. */
	command->own_group = true;
	if (!streams_open(&command->streams, wanted->takes_input, standard))
		return false;
	for (int fd = wanted->takes_input ? STDIN_FILENO : STDOUT_FILENO; fd < STREAM_COUNT; fd++)
		login_share(standard[fd]);
	return true;
}

bool command_fork(struct command *command, const struct request_item *item,
		  const struct command_settings *settings, tw_Failure *failure)
{
	int standard[STREAM_COUNT] = {-1, -1, -1}, gate[2] = {-1, -1};

	*command = (struct command){.pid = -1, .streams = STREAMS_CLOSED};
	if (open_standard(command, &item->message.command, standard) && pipe2(gate, O_CLOEXEC) == 0)
		command->pid = fork();
	if (command->pid == 0)
		run_child(item, standard, gate[0], settings);
	if (command->pid > 0 && command->own_group)
		setpgid(command->pid, command->pid);
	for (int fd = 0; fd < STREAM_COUNT; fd++)
		close_at(&standard[fd]);
	close_at(&gate[0]);
	command->gate = gate[1];
	command->ended = command->pid < 0;
	return command->pid > 0 ||
	       refuse(failure, tw_Failure_Kind_BAD_COMMAND, (const char *)item->data.data);
}

void command_release(struct command *command)
{
	if (command->gate >= 0 && write(command->gate, "", 1) == 1)
		close_at(&command->gate);
}

static uint64_t nanoseconds(struct timeval time)
{
	return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_usec * MICROSECOND;
}

void command_reap(struct command *command)
{
	struct rusage usage;
	int status;

	if (command->ended || wait4(command->pid, &status, WNOHANG, &usage) != command->pid)
		return;
	command->ended = true;
	command->exit_status = (uint32_t)(WIFSIGNALED(status) ? EXIT_BY_SIGNAL + WTERMSIG(status)
							      : WEXITSTATUS(status));
	command->user_time = nanoseconds(usage.ru_utime);
	command->system_time = nanoseconds(usage.ru_stime);
}

/* Each signal that the host names is sent once. */
static void send_signal(struct command *command, int otherwise)
{
	int *named = &hosts_orders()->stop_signal;

	if (!command->ended && (*named || otherwise))
		kill(command->own_group ? -command->pid : command->pid,
		     *named ? *named : otherwise);
	*named = 0;
}

void command_ask_to_end(struct command *command)
{
	command_reap(command);
	command->ended_by_itself = command->ended;
	close_at(&command->gate);
	send_signal(command, SIGTERM);
}

static void relay_for_a_moment(struct command *command)
{
	struct pollfd watched[HOSTS_WATCHED + STREAM_COUNT];

	streams_relay(&command->streams);
	outbox_flush();
	streams_watch(&command->streams, watched + HOSTS_WATCHED);
	command_reap(command);
	if (!command->ended)
		hosts_wait(watched, ARRAY_SIZE(watched), CHECK_INTERVAL);
}

static void part(struct command *command)
{
	streams_flush(&command->streams);
	/* The notice is metadata, which would overtake the output. */
	outbox_flush();
	if (!command->ended)
		outbox_send(MESSAGE(notice, .kind = tw_Notice_Kind_COMMAND_RUNS_ON,
				    .count = (uint64_t)command->pid),
			    NO_BYTES);
}

void command_await(struct command *command)
{
	uint64_t since = clock_now();

	for (bool told = false; !command->ended;) {
		uint64_t waited = clock_now() - since;

		if (waited >= PARTING_TIME && (signals_exiting() || hosts_abandoned()))
			break;
		if (waited >= LINGER_TIME && !told) {
			told = true;
			outbox_notice(tw_Notice_Kind_COMMAND_LINGERS, 0, 0, "");
		}
		send_signal(command, 0);
		relay_for_a_moment(command);
	}
	part(command);
}

void command_let_run(struct command *command)
{
	uint64_t deadline = clock_now() + PARTING_TIME;

	while (!command->ended && clock_now() < deadline && !hosts_orders()->stop)
		relay_for_a_moment(command);
	command->ended_by_itself = command->ended;
	if (hosts_orders()->stop) {
		command_ask_to_end(command);
		command_await(command);
	} else {
		part(command);
	}
}

void command_reap_strays(void)
{
	while (waitpid(-1, NULL, WNOHANG) > 0)
		continue;
}
