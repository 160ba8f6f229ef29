/* Acts on each frame that a session's agent sends, and passes on those that are recorded. */
#pragma once

#include "host/capture/session.h"

/* False if the frame breaks the protocol. */
bool session_take_frame(struct session *session, const struct frame *frame);
