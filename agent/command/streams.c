#include "agent/command/streams.h"

#include <sys/ioctl.h>
#include <sys/prctl.h>

#include "agent/link/backlog.h"
#include "agent/link/hosts.h"
#include "agent/link/outbox.h"
#include "agent/system/files.h"
#include "agent/system/signals.h"

enum {
	/* What the command can write while the link is down, before it has to wait. */
	PIPE_SIZE = 512 << 10,
	READ_SIZE = 64 << 10
};

static bool open_pipe(int *agent_end, int *command_end, bool for_input)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) != 0)
		return false;
	*agent_end = ends[for_input];
	*command_end = ends[!for_input];
	if (!for_input)
		fcntl(*agent_end, F_SETPIPE_SZ, PIPE_SIZE);
	return fcntl(*agent_end, F_SETFL, O_NONBLOCK) == 0;
}

bool streams_open(struct streams *streams, bool takes_input, int command_ends[STREAM_COUNT])
{
	if (!takes_input)
		command_ends[STDIN_FILENO] = open("/dev/null", O_RDONLY | O_CLOEXEC);
	for (int fd = takes_input ? STDIN_FILENO : STDOUT_FILENO; fd < STREAM_COUNT; fd++) {
		if (!open_pipe(&streams->fds[fd], &command_ends[fd], fd == STDIN_FILENO))
			return false;
	}
	return command_ends[STDIN_FILENO] >= 0;
}

/* Half of the backlog is kept for the recording, which cannot wait as the command can. */
static bool link_takes_output(void)
{
	return !backlog_is_half_full();
}

void streams_watch(const struct streams *streams, struct pollfd watched[STREAM_COUNT])
{
	watched[STDIN_FILENO] = (struct pollfd){
		hosts_orders()->input.size ? streams->fds[STDIN_FILENO] : -1, POLLOUT, 0};
	for (int fd = STDOUT_FILENO; fd < STREAM_COUNT; fd++)
		watched[fd] =
			(struct pollfd){link_takes_output() ? streams->fds[fd] : -1, POLLIN, 0};
}

static void feed_input(struct streams *streams)
{
	struct command_input *input = &hosts_orders()->input;
	int *fd = &streams->fds[STDIN_FILENO];
	ssize_t written = *fd >= 0 && input->size ? write(*fd, input->data, input->size) : 0;

	if (written > 0) {
		input->offset += (size_t)written;
		input->size -= (size_t)written;
		memmove(input->data, input->data + written, input->size);
	}
	if ((written < 0 && errno != EAGAIN) || (input->ended && !input->size))
		close_at(fd);
	if (input->offset - streams->input_told < INPUT_WINDOW / 2)
		return;
	streams->input_told = input->offset;
	outbox_send(MESSAGE(input_taken, .offset = input->offset), NO_BYTES);
	outbox_flush();
}

/* Returns how many bytes it read. Closes the pipe once nobody can write to it. */
static size_t read_output(int *pipe, uint8_t chunk[READ_SIZE])
{
	ssize_t size = *pipe < 0 ? -1 : read(*pipe, chunk, READ_SIZE);

	if (size == 0)
		close_at(pipe);
	return (size_t)MAX(size, 0);
}

static size_t send_output(struct streams *streams, uint32_t fd)
{
	uint8_t chunk[READ_SIZE];
	size_t size = read_output(&streams->fds[fd], chunk);

	if (size)
		outbox_send(MESSAGE(output, .fd = fd), (struct bytes){chunk, size});
	return size;
}

void streams_relay(struct streams *streams)
{
	feed_input(streams);
	for (uint32_t fd = STDOUT_FILENO; fd < STREAM_COUNT; fd++) {
		/* The command's next write then fails, as it would on the host. */
		if (hosts_orders()->closed_outputs & 1U << fd)
			close_at(&streams->fds[fd]);
		if (link_takes_output())
			send_output(streams, fd);
	}
}

void streams_flush(struct streams *streams)
{
	for (uint32_t fd = STDOUT_FILENO; fd < STREAM_COUNT; fd++) {
		int waiting = 0;

		/* No more than is there now, since a daemon may write for ever. */
		ioctl(streams->fds[fd], FIONREAD, &waiting);
		for (size_t sent; (sent = send_output(streams, fd)) && waiting > 0;)
			waiting -= (int)sent;
	}
}

static _Noreturn void discard_output(struct streams *streams)
{
	int *out = &streams->fds[STDOUT_FILENO], *err = &streams->fds[STDERR_FILENO];
	uint8_t chunk[READ_SIZE];

	prctl(PR_SET_NAME, "tracewire-drain");
	setsid();
	signals_reset();
	close_all_except(0, *out, *err);
	(void)!chdir("/");
	while (*out >= 0 || *err >= 0) {
		poll((struct pollfd[]){{*out, POLLIN, 0}, {*err, POLLIN, 0}}, 2, -1);
		read_output(out, chunk);
		read_output(err, chunk);
	}
	_exit(EXIT_SUCCESS);
}

void streams_close(struct streams *streams)
{
	/* With no reader left, the writer's next line would kill it with SIGPIPE. */
	if ((streams->fds[STDOUT_FILENO] >= 0 || streams->fds[STDERR_FILENO] >= 0) && fork() == 0)
		discard_output(streams);
	for (int fd = 0; fd < STREAM_COUNT; fd++)
		close_at(&streams->fds[fd]);
}
