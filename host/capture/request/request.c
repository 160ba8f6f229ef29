#include "host/capture/request/request.h"

#include "host/layouts/messages.h"
#include "version.h"

void request_free(struct request *request)
{
	vector_free(&request->events.specs);
	vector_free(&request->clusters.list);
	vector_free(&request->traits);
	arena_free(&request->arena);
	buffer_free(&request->frames);
	buffer_free(&request->event_options);
}

const struct event_spec *request_event(const struct request *request, uint32_t number)
{
	return number && number <= request->events.specs.count
		       ? &request->events.specs.items[number - 1]
		       : NULL;
}

struct counter_traits request_traits(const struct request *request, uint32_t number)
{
	return number < request->traits.count ? request->traits.items[number]
					      : (struct counter_traits){0};
}

bool request_has_fallback(const struct request *request, uint32_t number)
{
	const struct event_spec *next = request_event(request, number + 1);

	return next && next->fallback;
}

void request_add_recording(struct buffer *messages, const struct capture_options *options)
{
	tw_Message *message = MESSAGE(recording, .version = TRACEWIRE_VERSION,
				      .max_stack = options->targets.items[0].stack.max_stack);
	const char *line = options->command_line ? options->command_line : "";

	vector_for_each(target, &options->targets) {
		message->recording.off_cpu |= target->off_cpu;
		if (target->stack.max_stack != message->recording.max_stack)
			message->recording.max_stack = 0;
	}
	buffer_add_message(messages, message, (struct bytes){(const uint8_t *)line, strlen(line)});
}
