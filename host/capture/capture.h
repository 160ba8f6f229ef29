/* Records from any number of targets: reaches them, starts them and sees them to their end. */
#pragma once

#include "host/capture/loop.h"

/*
 * Reaches the targets. One that fails is reported and left out, here and in capture_start, unless
 * it is the last or has the command. The options must outlive the capture.
 */
struct capture *capture_open(const struct capture_options *options, struct error *error);
/* Returns once every target records. May be called again after all have ended. */
bool capture_start(struct capture *capture, struct error *error);
/* Stops, waits for the rest, and completes the file. False if any target or the file failed. */
bool capture_finish(struct capture *capture, struct error *error);
/* The traced command's own status, if it ended by itself; else 0. */
int capture_command_status(const struct capture *capture);
/* Call after a summary of losses: names the targets whose link could not keep up. */
void capture_explain_losses(const struct capture *capture);
bool capture_lacks_counters(const struct capture *capture);
void capture_free(struct capture *capture);
