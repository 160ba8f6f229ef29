#include "host/cli/standard_streams.h"

#include <fcntl.h>
#include <stdio.h>

#include "host/base/text.h"

bool reserve_standard_streams(struct error *error)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		/* Opened in the wrong direction, so that using it fails. /dev/full also makes
		 * writes fail after it is opened again as /dev/stdout. */
		const char *path = fd == STDIN_FILENO ? "/dev/null" : "/dev/full";

		if (fcntl(fd, F_GETFD) < 0 &&
		    open(path, fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) < 0)
			return fail_errno(error,
					  "cannot open %s in place of the closed descriptor %d",
					  path, fd);
	}
	return true;
}

int finish_stdout(int status)
{
	if ((fflush(stdout) == 0 && !ferror(stdout)) || errno == EPIPE)
		return status;
	warn_user("cannot write to stdout: %s", strerror(errno));
	return EXIT_FAILURE;
}
