#include "host/base/output.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include "host/base/overwrite.h"
#include "host/base/terminal.h"

static bool open_file(struct output *output, const char *path)
{
	struct stat status;

	output->path = path;
	output->created = lstat(path, &status) != 0;
	output->fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
	output->holds_old_contents = output->fd >= 0 && fstat(output->fd, &status) == 0 &&
				     S_ISREG(status.st_mode) && status.st_size;
	return output->fd >= 0;
}

static void drop_old_contents(struct output *output)
{
	if (output->holds_old_contents && ftruncate(output->fd, 0) != 0)
		output->failure = errno;
	output->holds_old_contents = false;
}

bool output_open(struct output *output, const char *path, struct error *error)
{
	bool named = path && strcmp(path, "-") != 0;

	*output = (struct output){.fd = STDOUT_FILENO};
	if (!check_overwrite(named ? path : "/dev/stdout", error))
		return false;
	if (named && !open_file(output, path))
		return fail_errno(error, "cannot create %s", path);
	output->terminal = isatty(output->fd);
	output->colour = terminal_wants_colour(output->fd);
	return true;
}

bool output_make_private(struct output *output, struct error *error)
{
	struct stat status;

	if (fstat(output->fd, &status) != 0 || !S_ISREG(status.st_mode) ||
	    !(status.st_mode & (S_IRWXG | S_IRWXO)) ||
	    fchmod(output->fd, status.st_mode & S_IRWXU) == 0)
		return true;
	/* On a new file, fchmod fails only where there are no modes, as on FAT. */
	return output->created || !output->path ||
	       fail_errno(error,
			  "%s may be read by others, so remove it or name another file: "
			  "cannot change its mode",
			  output->path);
}

/* Left until the first write, so that a view that reads for long shows its progress meanwhile. */
static void take_over_terminal(struct output *output)
{
	struct stat status;

	if (output->terminal && output->paged && !output->path)
		output->fd = pager_open();
	else if (output->terminal || (fstat(output->fd, &status) == 0 && S_ISFIFO(status.st_mode)))
		progress_end();
}

bool output_write(struct output *output, struct bytes bytes)
{
	if (bytes.size && !output->written && !output->failure) {
		drop_old_contents(output);
		take_over_terminal(output);
	}
	while (bytes.size && !output->failure) {
		ssize_t count = write(output->fd, bytes.data, bytes.size);

		if (count >= 0) {
			bytes = (struct bytes){bytes.data + count, bytes.size - (size_t)count};
			output->written += (uint64_t)count;
		} else if (errno == EAGAIN) {
			poll(&(struct pollfd){.fd = output->fd, .events = POLLOUT}, 1, -1);
		} else if (errno != EINTR) {
			output->failure = errno;
		}
	}
	return !output->failure;
}

bool output_flush(struct output *output)
{
	struct bytes pending = buffer_bytes(&output->buffer);

	output->buffer.size = 0;
	return output_write(output, pending);
}

void output_abandon(struct output *output)
{
	if (output->written || output->buffer.size)
		return;
	output->holds_old_contents = false;
	if (output->created)
		unlink(output->path);
}

bool output_close(struct output *output, struct error *error)
{
	output_flush(output);
	drop_old_contents(output);
	buffer_free(&output->buffer);
	pager_close();
	if (output->path && close(output->fd) != 0 && !output->failure)
		output->failure = errno;
	if (!output->failure || output->failure == EPIPE)
		return true;
	errno = output->failure;
	return fail_errno(error, "cannot write %s", output->path ? output->path : "to stdout");
}
