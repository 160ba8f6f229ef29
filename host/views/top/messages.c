#include "host/views/top/messages.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>

enum {
	MAX_HELD = 256 << 10
};

bool messages_hold(struct held_messages *held, struct error *error)
{
	/* A file, since a full pipe would block the only thread that could empty it. */
	AUTO_CLOSE int file = memfd_create("messages", MFD_CLOEXEC);

	*held = (struct held_messages){.real_stderr = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0)};
	if (file >= 0 && held->real_stderr >= 0 && dup2(file, STDERR_FILENO) >= 0)
		return true;
	close_at(&held->real_stderr);
	return fail_errno(error, "cannot redirect stderr away from the screen");
}

static bool collect(struct held_messages *held)
{
	off_t end = lseek(STDERR_FILENO, 0, SEEK_CUR), start = MAX(end - MAX_HELD, 0);

	if (end <= 0)
		return false;
	size_t size = (size_t)(end - start);
	ssize_t count = pread(STDERR_FILENO, buffer_room(&held->text, size), size, start);

	held->text.size += (size_t)MAX(count, 0);
	if (held->text.size > MAX_HELD)
		buffer_drop_front(&held->text, held->text.size - MAX_HELD);
	lseek(STDERR_FILENO, 0, SEEK_SET);
	return count > 0;
}

bool messages_latest(struct held_messages *held, char *line, size_t size)
{
	if (!collect(held))
		return false;
	const char *text = buffer_text(&held->text);
	const char *newline = memrchr(text, '\n', held->text.size - 1);

	copy_text(line, size, newline ? newline + 1 : text);
	line[strcspn(line, "\n")] = '\0';
	return true;
}

void messages_release(struct held_messages *held)
{
	collect(held);
	dup2(held->real_stderr, STDERR_FILENO);
	close_at(&held->real_stderr);
	(void)fwrite(buffer_text(&held->text), 1, held->text.size, stderr);
	buffer_free(&held->text);
}
