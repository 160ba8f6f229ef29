/* Reads what a tap (host/layouts/syscalls/taps.h) fetched into the call that it belongs to. */
#pragma once

#include "host/analyses/syscalls/call.h"

struct tap_reader;

/* NULL if the event is no tap that tells of a call. Free it with free. */
struct tap_reader *tap_reader_new(const struct event *event);
/* True if the call has turned out to stand for another, with other arguments. */
bool tap_read(const struct tap_reader *reader, const struct record *record, struct call *call);
