/* Gives a profile's labels names that fit a width, and that differ wherever the whole ones do. */
#pragma once

#include "host/analyses/profile/labels.h"

/* After labels_tell_apart: sets each `short_name`. The width is in bytes. */
void labels_shorten(struct labels *labels, size_t width);
