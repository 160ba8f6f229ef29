#include "host/capture/clocks/guest.h"

#include "host/capture/session.h"

/* Beyond the measurements' own errors, for drift between them. */
#define AGREEMENT (2 * MILLISECOND)

static uint64_t guest_cycles(const struct tsc_relation *tsc, uint64_t host_cycles)
{
	return (uint64_t)((unsigned __int128)host_cycles * tsc->ratio >> tsc->fraction_bits) +
	       tsc->offset;
}

static uint64_t time_at(const struct clock_reading readings[2], uint64_t cycles)
{
	int64_t span = (int64_t)(readings[1].cycles - readings[0].cycles);
	int64_t duration = (int64_t)(readings[1].target_time - readings[0].target_time);
	__int128 ahead = (int64_t)(cycles - readings[1].cycles);

	return readings[1].target_time + (span > 0 ? (uint64_t)(ahead * duration / span) : 0);
}

uint64_t guest_time_at(const struct guest *guest, const struct clock_reading readings[2],
		       uint64_t host_cycles)
{
	return time_at(readings, guest_cycles(&guest->tsc, host_cycles));
}

bool guest_tsc_agrees(const struct session *session, const struct tsc_relation *tsc)
{
	const struct clock_reading *host = &session->guest.hypervisor->clock.recent[1];
	const struct clock_reading *own = session->clock.recent;

	if (!tsc->ratio || !host->cycles || !own[0].cycles)
		return false;
	uint64_t through_tsc = time_at(own, guest_cycles(tsc, host->cycles));
	uint64_t measured = own[1].target_time + (host->host_time - own[1].host_time);
	uint64_t allowed = host->error + own[1].error + AGREEMENT;

	return through_tsc - measured + allowed <= 2 * allowed;
}

bool guest_clock_is_exact(const struct session *session)
{
	return session->guest.hypervisor && guest_tsc_agrees(session, &session->guest.tsc);
}
