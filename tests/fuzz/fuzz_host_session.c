/* What a target sends, through the host's session, its series of files and the live source. */
#include <stdio.h>

#include "host/capture/explain.h"
#include "host/capture/live_source.h"
#include "host/capture/session_frames.h"
#include "host/capture/writer/preamble.h"
#include "tests/fuzz/sealed_frames.h"

static void take_frames(struct session *session, struct bytes input)
{
	struct error error;
	struct preamble *preamble = preamble_new(P_tmpdir "/fuzz", &error);
	struct output nowhere = {.fd = -1};
	struct twr_writer *writer = twr_writer_new(&nowhere);
	struct frame_queue frames = {0};
	struct frame frame, lasting;

	seal_frames(&frames.bytes, input);
	while (preamble && frame_queue_take(&frames, &frame)) {
		/* Recordings serve as seeds, and their numbers have gaps. */
		frame.sequence = frame.sequence ? session->run.sequence + 1 : 0;
		if (session_take_frame(session, &frame))
			preamble_add(preamble, &frame, &lasting);
		if (session->run.refused)
			explain_failure(session, &session->run.failure, &error);
	}
	if (preamble)
		preamble_write(preamble, writer, &error);
	twr_writer_finish(writer);
	preamble_free(preamble);
	buffer_free(&nowhere.buffer);
	buffer_free(&frames.bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct target_options target = {.address = "fuzz"};
	static const struct capture_options options = {.stdout_is_data = true};
	static const struct frame_sink sink = {.has_reader = true};
	struct error error;
	struct piece piece;

	if (size < FILE_HEADER_SIZE)
		return 0;
	struct session *session = session_new(&options, &target, &sink);
	struct source *source = session_source_new(session);

	session->state = SESSION_STARTING;
	session->feed.number = 0;
	take_frames(session, (struct bytes){data + FILE_HEADER_SIZE, size - FILE_HEADER_SIZE});
	while (source->methods->next(source, &piece, &error) == SOURCE_PIECE)
		continue;
	source->methods->close(source);
	session_free(session);
	return 0;
}
