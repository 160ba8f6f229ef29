#include "host/sources/read_ahead.h"

#include <pthread.h>

enum {
	BATCHES = 4,
	/* Threads meet once for each batch, which is too dear to do for each piece. */
	BATCH_SIZE = 512 << 10
};

struct batch {
	VECTOR(struct piece) pieces;
	enum source_status status; /* of what follows the pieces */
};

struct read_ahead {
	struct source *source;
	piece_reader *read;
	pthread_t thread;
	struct error error;
	struct batch batches[BATCHES];
	struct batch *current; /* the consumer's; it stays counted as filled */
	size_t given;

	pthread_mutex_t lock;
	pthread_cond_t changed;
	size_t filled, consumed;
	bool stopping;
};

static void empty(struct batch *batch)
{
	vector_for_each(piece, &batch->pieces) {
		block_release(piece->block);
		free((void *)piece->message);
	}
	batch->pieces.count = 0;
}

static void fill(struct read_ahead *ahead, struct batch *batch)
{
	struct piece piece;

	empty(batch);
	for (size_t size = 0; size < BATCH_SIZE; size += piece.bytes.size + sizeof(piece)) {
		batch->status = ahead->read(ahead->source, &piece, &ahead->error);
		if (batch->status != SOURCE_PIECE)
			return;
		piece.message = piece.kind == PIECE_MESSAGE
					? duplicate(piece.message, sizeof(tw_Message))
					: NULL;
		size += piece.message ? sizeof(tw_Message) : 0;
		block_retain(piece.block);
		vector_push(&batch->pieces, piece);
	}
}

static void *run(void *argument)
{
	struct read_ahead *ahead = argument;
	bool more = true;

	pthread_mutex_lock(&ahead->lock);
	while (more && !ahead->stopping) {
		struct batch *batch = &ahead->batches[ahead->filled % BATCHES];

		if (ahead->filled - ahead->consumed == BATCHES) {
			pthread_cond_wait(&ahead->changed, &ahead->lock);
			continue;
		}
		pthread_mutex_unlock(&ahead->lock);
		fill(ahead, batch);
		more = batch->status == SOURCE_PIECE;
		pthread_mutex_lock(&ahead->lock);
		ahead->filled++;
		pthread_cond_signal(&ahead->changed);
	}
	pthread_mutex_unlock(&ahead->lock);
	return NULL;
}

struct read_ahead *read_ahead_start(struct source *source, piece_reader *read)
{
	AUTO_FREE struct read_ahead *ahead = NEW(struct read_ahead);

	ahead->source = source;
	ahead->read = read;
	pthread_mutex_init(&ahead->lock, NULL);
	pthread_cond_init(&ahead->changed, NULL);
	return pthread_create(&ahead->thread, NULL, run, ahead) == 0 ? TAKE(ahead) : NULL;
}

static void take_next_batch(struct read_ahead *ahead)
{
	pthread_mutex_lock(&ahead->lock);
	ahead->consumed += ahead->current != NULL;
	pthread_cond_signal(&ahead->changed);
	while (ahead->filled == ahead->consumed)
		pthread_cond_wait(&ahead->changed, &ahead->lock);
	ahead->current = &ahead->batches[ahead->consumed % BATCHES];
	ahead->given = 0;
	pthread_mutex_unlock(&ahead->lock);
}

enum source_status read_ahead_next(struct read_ahead *ahead, struct piece *piece,
				   struct error *error)
{
	while (!ahead->current || ahead->given == ahead->current->pieces.count) {
		if (ahead->current && ahead->current->status != SOURCE_PIECE) {
			*error = ahead->error;
			return ahead->current->status;
		}
		take_next_batch(ahead);
	}
	*piece = ahead->current->pieces.items[ahead->given++];
	return SOURCE_PIECE;
}

void read_ahead_stop(struct read_ahead *ahead)
{
	pthread_mutex_lock(&ahead->lock);
	ahead->stopping = true;
	pthread_cond_signal(&ahead->changed);
	pthread_mutex_unlock(&ahead->lock);
	pthread_join(ahead->thread, NULL);
	for (size_t i = 0; i < BATCHES; i++) {
		empty(&ahead->batches[i]);
		vector_free(&ahead->batches[i].pieces);
	}
	free(ahead);
}
