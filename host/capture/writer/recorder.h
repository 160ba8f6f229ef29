/*
 * Puts frames into the recording's file or, when it rotates or has several flight-recorder windows,
 * into a series of files that each open alone.
 */
#pragma once

#include "common/frame.h"
#include "host/base/buffer.h"
#include "host/capture/options.h"

struct recorder;

bool recorder_makes_series(const struct capture_options *options);
/* Fails if the file could not be written. Changes nothing. */
bool recorder_check(const struct capture_options *options, struct error *error);
/* A file that is already there becomes FILE.old. */
struct recorder *recorder_open(const struct capture_options *options, struct error *error);
void recorder_write(struct recorder *recorder, const struct frame *frame);
/* Call often, but not while symbols are on their way: a file of a series gets them until then. */
void recorder_close_finished(struct recorder *recorder);
/* Both report any earlier failure too. */
bool recorder_flush(struct recorder *recorder, struct error *error);
bool recorder_close(struct recorder *recorder, struct error *error);
void recorder_free(struct recorder *recorder);

/* Of the file in the series that the target's frames go to, from 1. */
unsigned recorder_file_number(const struct recorder *recorder, unsigned target);
uint64_t recorder_bytes(const struct recorder *recorder);
/* Appends "trace.twr", or "trace.0003.twr to trace.0007.twr". */
void recorder_describe(const struct recorder *recorder, struct buffer *text);
