#include "host/cli/each_target.h"

#include "host/cli/command.h"

int each_target_show(const struct capture_options *options,
		     bool (*show)(struct session *, void *settings, struct output *,
				  struct error *),
		     void *settings, struct error *error)
{
	struct capture *capture = capture_open(options, error);
	struct output output;
	struct error later;
	bool good = true;

	if (!capture || !output_open(&output, NULL, error)) {
		capture_free(capture);
		return exit_status_of(error);
	}
	vector_for_each(each, &capture->sessions) {
		struct session *session = *each;

		if (!good || session->state != SESSION_READY)
			continue;
		if (capture->sessions.count > 1)
			buffer_printf(&output.buffer, "%s%s:\n", output.buffer.size ? "\n" : "",
				      session->name);
		good = show(session, settings, &output, error) ||
		       fail_within(error, "%s", session->name);
	}
	good = good && capture_finish(capture, error);
	capture_free(capture);
	good = output_close(&output, good ? error : &later) && good;
	return good ? 0 : exit_status_of(error);
}
