/* Finds out which targets are guests of which, and their vCPU threads and TSC offsets. */
#pragma once

#include "host/capture/loop.h"

/* Sets each guest's hypervisor, from --guest-of or a vsock link to a guest of a local target. */
bool guests_pair(struct capture *capture, struct error *error);
/* Finds the guest's VM on its hypervisor, once both clocks are measured. Warns if it cannot. */
void guest_find_vm(struct session *session);
void guest_record(struct session *session);
