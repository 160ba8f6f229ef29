#include "host/capture/command_streams.h"

#include "host/base/output.h"
#include "host/base/terminal.h"
#include "host/base/text.h"

int command_streams_input_fd(const struct command_streams *streams)
{
	if (!streams->takes_input || streams->input_ended || streams->input.size == INPUT_WINDOW)
		return -1;
	pid_t foreground = tcgetpgrp(STDIN_FILENO);

	/* A job in the background would be stopped for reading its terminal. */
	return foreground > 0 && foreground != getpgrp() ? -1 : STDIN_FILENO;
}

void command_streams_read(struct command_streams *streams)
{
	size_t room = INPUT_WINDOW - streams->input.size;
	ssize_t size = read(STDIN_FILENO, buffer_room(&streams->input, room), room);

	if (size < 0 && (errno == EAGAIN || errno == EINTR))
		return;
	streams->input.size += (size_t)MAX(size, 0);
	streams->input_ended = size <= 0;
	streams->needs_sending = true;
}

bool command_streams_next(struct command_streams *streams, tw_Input *about, struct bytes *data)
{
	if (!streams->needs_sending)
		return false;
	struct cursor unsent = cursor_over(buffer_bytes(&streams->input), LITTLE_ENDIAN_ORDER);

	cursor_skip(&unsent, streams->input_sent);
	*data = cursor_bytes(&unsent, cursor_left(&unsent));
	*about = (tw_Input){.offset = streams->input_offset + streams->input_sent,
			    .ended = streams->input_ended,
			    .closed_outputs = streams->closed_outputs};
	streams->input_sent = streams->input.size;
	streams->needs_sending = false;
	return true;
}

void command_streams_taken(struct command_streams *streams, uint64_t offset)
{
	uint64_t taken = offset - streams->input_offset;

	if (!taken || taken > streams->input.size)
		return;
	buffer_drop_front(&streams->input, taken);
	streams->input_offset = offset;
	streams->input_sent -= MIN(taken, streams->input_sent);
}

void command_streams_rewind(struct command_streams *streams)
{
	streams->input_sent = 0;
	streams->needs_sending = streams->takes_input || streams->closed_outputs;
}

/* On a terminal, only the line ends and tabs of what a target prints keep their meaning. */
static void add_for_terminal(struct buffer *out, struct bytes data)
{
	const char *text = (const char *)data.data, *end = text + data.size;

	for (const char *at = text; at < end; at++) {
		if (*at != '\n' && *at != '\t' && *at != '\r')
			continue;
		text_add_printable(out, text, (size_t)(at - text));
		buffer_add_char(out, *at);
		text = at + 1;
	}
	text_add_printable(out, text, (size_t)(end - text));
}

void command_streams_show(struct command_streams *streams, unsigned command_fd, int own_fd,
			  struct bytes data)
{
	uint32_t bit = 1U << MIN(command_fd, STDERR_FILENO);
	AUTO(buffer_free) struct buffer escaped = {0};
	struct output output = {.fd = own_fd};

	if (streams->closed_outputs & bit)
		return;
	if (isatty(own_fd)) {
		add_for_terminal(&escaped, data);
		data = buffer_bytes(&escaped);
		progress_erase();
	}
	if (output_write(&output, data))
		return;
	streams->closed_outputs |= bit;
	streams->needs_sending = true;
	/* A reader that has had enough, such as head, loses nothing that it wanted. */
	if (output.failure != EPIPE && !streams->failure)
		streams->failure = output.failure;
}
