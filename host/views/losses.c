#include "host/views/losses.h"

#include <inttypes.h>

#include "host/base/text.h"
#include "host/model/record.h"

void losses_describe(struct buffer *out, const struct loss_total *total, tw_Loss_Cause cause)
{
	if (total->count)
		buffer_printf(out, "%" PRIu64 " %s%s", total->count, loss_cause_unit(cause),
			      total->uncounted ? ", and " : "");
	if (total->uncounted)
		buffer_printf(out, "an unknown number of %s in %" PRIu64 " %s",
			      loss_cause_unit(cause), total->uncounted,
			      total->uncounted == 1 ? "place" : "places");
}

bool losses_summarize(struct target *const *targets, size_t count)
{
	bool any = false;

	for (size_t i = 0; i < count; i++) {
		for (tw_Loss_Cause cause = 0; cause < _tw_Loss_Cause_ARRAYSIZE; cause++) {
			AUTO(buffer_free) struct buffer amount = {0};

			losses_describe(&amount, &targets[i]->losses[cause], cause);
			if (!amount.size)
				continue;
			warn_user("%s lost %s (%s): %s", targets[i]->name, buffer_text(&amount),
				  loss_cause_name(cause), loss_cause_advice(cause));
			any = true;
		}
	}
	return any;
}
