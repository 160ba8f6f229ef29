#include "host/capture/extracted.h"

#include <fcntl.h>

#include "host/base/text.h"
#include "host/capture/query.h"

static bool flush_to_disk(const char *path, struct error *error)
{
	AUTO_CLOSE int fd = strcmp(path, "-") == 0 ? dup(STDOUT_FILENO)
						   : open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	/* A pipe or a device has nothing to flush. */
	return fd < 0 || fsync(fd) == 0 || errno == EINVAL || errno == EROFS ||
	       fail_errno(error, "cannot write %s", path);
}

bool extracted_release(struct capture *capture, struct error *error)
{
	const char *instance = capture->options->instance;
	tw_Query query = {.kind = tw_Query_Kind_DISCARD_EXTRACT};

	if (!flush_to_disk(capture->options->path, error))
		return false;
	COPY_TEXT(query.path, instance ? instance : "");
	vector_for_each(session, &capture->sessions) {
		struct answer answer = {0};
		struct error cause;

		/* An agent that does not know the query has kept no copy. */
		if (!session_ask(*session, &query, &answer, &cause) && cause.code != EOPNOTSUPP)
			warn_user("%s: %s; the next extract will have these events again",
				  (*session)->name, cause.text);
		buffer_free(&answer.data);
	}
	return true;
}
