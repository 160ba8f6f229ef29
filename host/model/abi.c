#include "host/model/abi.h"

#include "host/model/spaces.h"

const struct architecture *record_abi(const struct record *record)
{
	const struct architecture *kernel = record->target->architecture;

	if (!kernel->compat || record->pid < 0)
		return kernel;
	/* Every 64-bit process has its vDSO above 4 GiB. */
	return architecture_of_process(
		kernel, address_space_mask(spaces_get(record->target, record->pid)) <= UINT32_MAX);
}
