/* Tells a 32-bit process on a 64-bit kernel, whose system calls have other numbers. */
#pragma once

#include "host/model/record.h"

/* Of the record's process, by its maps. The kernel's own, if the recording has none. */
const struct architecture *record_abi(const struct record *record);
