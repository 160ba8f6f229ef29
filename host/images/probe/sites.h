/* Finds the sites of a probe that are safe to use, and spells them for the kernel. */
#pragma once

#include "host/images/probe/prober.h"

/* Unless it is only for a list, it tells the user of sites that it leaves out. */
bool sites_find(struct prober *prober, const struct probe_request *request, bool needs_source,
		bool for_list, struct subject *subject, site_list *sites, struct error *error);
/* As in kprobe_events or uprobe_events. */
const char *site_text(const struct subject *subject, const struct site *site, struct error *error);
/* How many sites, from this one on, have its name. */
size_t sites_of_one_name(const site_list *sites, size_t first);
