/* The end of `extract`: a target keeps a copy of what it sent until the file is safe. */
#pragma once

#include "host/capture/capture.h"

/* Call once the file is whole and closed. Flushes it to the disk, and lets the copies go. */
bool extracted_release(struct capture *capture, struct error *error);
