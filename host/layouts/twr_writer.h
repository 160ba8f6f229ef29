/* Writes a recording. A failed write shows in output->failure. */
#pragma once

#include "common/frame.h"
#include "common/sample_pack.h"
#include "host/base/output.h"

struct twr_writer;

struct twr_writer *twr_writer_new(struct output *output);
/* Writes what is gathered and the index, and frees the writer. The caller closes the output. */
void twr_writer_finish(struct twr_writer *writer);

/* A ready-made frame, with its target number set. */
void twr_write_frame(struct twr_writer *writer, const struct frame *frame);

/*
 * The rest gather, pack and compress, keeping the order of the calls. A target's first message is
 * its Target, and targets are numbered from 0. A large KernelFile is split. Give a Mark every
 * megabyte or so: readers merge, and seek, by them.
 */
void twr_write_message(struct twr_writer *writer, unsigned target, tw_Message *message,
		       struct bytes data);
/* One sub-buffer. */
void twr_write_page(struct twr_writer *writer, unsigned target, const struct chunk *page);
/* One perf record. Each CPU's samples are in time order, and so are its tracking records. */
void twr_write_sample(struct twr_writer *writer, unsigned target, unsigned cpu, struct bytes record,
		      const struct sample_shape *shape);
void twr_write_tracking(struct twr_writer *writer, unsigned target, unsigned cpu,
			struct bytes record);
