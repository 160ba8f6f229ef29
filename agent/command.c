#include "agent/command.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "agent/failure.h"
#include "agent/link/hosts.h"
#include "agent/link/outbox.h"
#include "agent/system/files.h"
#include "agent/system/signals.h"

enum {
	SPOOL_SIZE = 512 << 10,
	EXIT_CANNOT_RUN = 126,
	EXIT_BY_SIGNAL = 128
};

#define GRACE_TIME SECOND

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

static char **split_arguments(struct bytes data)
{
	struct cursor cursor = cursor_over(data, NATIVE_ORDER);
	char **arguments = calloc(data.size + 2, sizeof(*arguments));

	for (size_t i = 0; arguments && cursor_left(&cursor); i++)
		arguments[i] = (char *)cursor_string(&cursor);
	return arguments;
}

/* The child would otherwise hold the instance and the undo log open until it is released. */
static void close_inherited(int keep)
{
	AUTO(directory_close) DIR *descriptors = directory_open(AT_FDCWD, "/proc/self/fd");

	for (const char *name; (name = directory_next(descriptors));) {
		int fd = (int)strtol(name, NULL, 10);

		if (fd > STDERR_FILENO && fd != keep && fd != dirfd(descriptors))
			close(fd);
	}
}

static _Noreturn void run_child(const struct request_item *item, const int standard[3], int gate,
				const char *marker_path)
{
	char **arguments = split_arguments(item->data);
	char path[PATH_MAX], go;

	prctl(PR_SET_PDEATHSIG, SIGTERM);
	signals_reset();
	for (int fd = 0; fd < 3; fd++)
		dup2(standard[fd], fd);
	close_inherited(gate);
	descriptor_limit_restore();
	if (marker_path)
		setenv("TRACEWIRE_MARKER", marker_path, 1);
	if (!arguments || !arguments[0] || !find_program(arguments[0], path) ||
	    read(gate, &go, 1) != 1)
		_exit(EXIT_CANNOT_RUN);
	execv(path, arguments);
	dprintf(STDERR_FILENO, "tracewire-agent: cannot run %s: %s\n", path,
		errno == ENOENT ? "its interpreter or dynamic loader is missing" : strerror(errno));
	_exit(EXIT_CANNOT_RUN);
}

static bool open_output(struct output_pipe *output, int *write_end)
{
	int ends[2];

	output->spool = malloc(SPOOL_SIZE);
	if (!output->spool || pipe2(ends, O_CLOEXEC) != 0)
		return false;
	output->fd = ends[0];
	*write_end = ends[1];
	return fcntl(output->fd, F_SETFL, O_NONBLOCK) == 0;
}

static bool open_standard(struct command *command, const tw_Command *wanted, int standard[3])
{
	if (wanted->stdout_fd) {
		standard[0] = fcntl((int)wanted->stdin_fd, F_DUPFD_CLOEXEC, 3);
		standard[1] = fcntl((int)wanted->stdout_fd, F_DUPFD_CLOEXEC, 3);
		standard[2] = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 3);
		return standard[1] >= 0;
	}
	/* One that shares a terminal must stay in its foreground group. */
	command->own_group = true;
	standard[0] = open("/dev/null", O_RDONLY | O_CLOEXEC);
	return standard[0] >= 0 && open_output(&command->outputs[0], &standard[1]) &&
	       open_output(&command->outputs[1], &standard[2]);
}

bool command_fork(struct command *command, const struct request_item *item, const char *marker_path,
		  tw_Failure *failure)
{
	int standard[3] = {-1, -1, -1}, gate[2] = {-1, -1};

	*command = (struct command){.pid = -1, .outputs = {{.fd = -1}, {.fd = -1}}};
	if (open_standard(command, &item->message.command, standard) && pipe2(gate, O_CLOEXEC) == 0)
		command->pid = fork();
	if (command->pid == 0)
		run_child(item, standard, gate[0], marker_path);
	if (command->pid > 0 && command->own_group)
		setpgid(command->pid, command->pid);
	for (int fd = 0; fd < 3; fd++)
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

void command_watch(const struct command *command, struct pollfd *watched)
{
	for (size_t i = 0; i < COMMAND_WATCHED; i++)
		watched[i] = (struct pollfd){command->pid ? command->outputs[i].fd : -1, POLLIN, 0};
}

static void spool_output(struct command *command, struct output_pipe *output, bool stalled)
{
	uint8_t waste[16 << 10];
	size_t room = SPOOL_SIZE - output->size;

	if (output->fd < 0 || (!room && !stalled))
		return;
	ssize_t got = room ? read(output->fd, output->spool + output->size, room)
			   : read_fully(output->fd, waste, sizeof(waste));

	if (got == 0)
		close_at(&output->fd);
	else if (got > 0 && room)
		output->size += (size_t)got;
	else if (got > 0)
		command->dropped += (uint64_t)got;
}

static uint64_t nanoseconds(struct timeval time)
{
	return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_usec * MICROSECOND;
}

static void reap(struct command *command, int options)
{
	struct rusage usage;
	int status;

	if (command->ended || wait4(command->pid, &status, options, &usage) != command->pid)
		return;
	command->ended = true;
	command->exit_status = (uint32_t)(WIFSIGNALED(status) ? EXIT_BY_SIGNAL + WTERMSIG(status)
							      : WEXITSTATUS(status));
	command->user_time = nanoseconds(usage.ru_utime);
	command->system_time = nanoseconds(usage.ru_stime);
}

void command_attend(struct command *command, bool stalled)
{
	if (signals_take_child())
		reap(command, WNOHANG);
	for (size_t i = 0; i < COMMAND_WATCHED; i++)
		spool_output(command, &command->outputs[i], stalled);
}

void command_send_output(struct command *command)
{
	for (uint32_t i = 0; i < COMMAND_WATCHED; i++) {
		struct output_pipe *output = &command->outputs[i];

		/* The spool may grow while a part is waiting to go. */
		for (size_t sent = 0, size; sent < output->size; sent += size) {
			size = MIN(output->size - sent, OUTBOX_DATA_MAX);
			outbox_send(MESSAGE(output, .fd = i + 1),
				    (struct bytes){output->spool + sent, size});
		}
		output->size = 0;
	}
}

static void end_command(struct command *command, int signal)
{
	int whom = command->own_group ? -command->pid : command->pid;
	uint64_t deadline = clock_now() + GRACE_TIME;

	kill(whom, signal ? signal : SIGTERM);
	while (!command->ended && clock_now() < deadline) {
		hosts_idle(5 * MILLISECOND);
		command_attend(command, false);
		command_send_output(command);
	}
	if (!command->ended)
		kill(whom, SIGKILL);
	reap(command, 0);
}

void command_finish(struct command *command, int signal)
{
	reap(command, WNOHANG);
	command->ended_by_itself = command->ended;
	close_at(&command->gate);
	if (!command->ended)
		end_command(command, signal);
	command_send_output(command);
	command_attend(command, false);
	command_send_output(command);
	for (size_t i = 0; i < COMMAND_WATCHED; i++) {
		close_at(&command->outputs[i].fd);
		free(TAKE(command->outputs[i].spool));
	}
	if (command->dropped)
		outbox_send(MESSAGE(notice, .kind = tw_Notice_Kind_OUTPUT_DROPPED,
				    .count = command->dropped),
			    NO_BYTES);
}
