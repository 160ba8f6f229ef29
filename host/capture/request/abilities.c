#include "host/capture/request/abilities.h"

#include "common/late_wakeup.h"

static bool refuse(const char *option, const char *symbol, struct error *error)
{
	return fail(error,
		    "%s needs an agent as new as this tracewire, with %s on in `make menuconfig`",
		    option, symbol);
}

bool abilities_check(const struct target_options *target, uint32_t features, struct error *error)
{
	if (target->tracer.noise.tracer && !(features & tw_Feature_FEATURE_NOISE_TRACERS))
		return refuse("--tracer", "NOISE_TRACERS", error);
	vector_for_each(trigger, &target->triggers.specs) {
		if (trigger->pattern && strcmp(trigger->pattern, LATE_WAKEUP_EVENT) == 0 &&
		    !(features & tw_Feature_FEATURE_LATENCY_TRIGGER))
			return refuse("--trigger latency", "LATENCY_TRIGGER", error);
	}
	return true;
}
