#include "live/record_status.h"

#include "base/log.h"

static void add_losses(const struct profile_event *event, struct strbuf *out)
{
	const char *separator = " (";

	strbuf_format(out, "%llu lost", profile_event_lost(event));
	for (int reason = 0; reason < LOSS_REASON_COUNT; reason++) {
		if (!event->lost[reason])
			continue;
		strbuf_format(out, "%s%s%llu %s", separator, loss_kinds[reason].estimated ? "about " : "",
			      event->lost[reason], loss_kinds[reason].name);
		separator = ", ";
	}
	if (profile_event_lost(event))
		strbuf_add_char(out, ')');
}

static struct profile_event sum_events(const struct profile *profile)
{
	struct profile_event sum = { 0 };

	vec_for_each(event, &profile->events) {
		sum.samples += event->samples;
		sum.unfinished += event->unfinished;
		sum.has_stacks |= event->has_stacks;
		for (int reason = 0; reason < LOSS_REASON_COUNT; reason++)
			sum.lost[reason] += event->lost[reason];
	}
	return sum;
}

void record_status_totals(const struct profile *profile, struct strbuf *out)
{
	struct profile_event sum = sum_events(profile);

	strbuf_format(out, "%llu sample%s, ", sum.samples, sum.samples == 1 ? "" : "s");
	if (sum.has_stacks && sum.samples) {
		/* Rounded down, so that 100% means all. */
		u64 per_mille = 1000 * (sum.samples - sum.unfinished) / sum.samples;

		strbuf_format(out, "%llu.%llu%% whole stacks, ", per_mille / 10, per_mille % 10);
	}
	add_losses(&sum, out);
}

void record_status_explain_losses(const struct profile *profile)
{
	struct profile_event sum = sum_events(profile);

	vec_for_each(event, &profile->events) {
		AUTO_STRBUF struct strbuf losses = { 0 };
		u64 lost = profile_event_lost(event);

		add_losses(event, &losses);
		log_at(lost && profile->events.count > 1 ? LOG_NOTE : LOG_VERBOSE,
		       "%s: %llu samples due = %llu reported + %s", profile_text(profile, event->name),
		       event->samples + lost, event->samples, losses.text);
	}
	/* An estimate of under 1% is in the last line, and calls for no remedy. */
	for (int reason = 0; reason < LOSS_REASON_COUNT; reason++)
		if (sum.lost[reason] > (loss_kinds[reason].estimated ? sum.samples / 100 : 0) &&
		    loss_kinds[reason].remedy)
			log_note("samples were lost (%s): %s", loss_kinds[reason].name,
				 loss_kinds[reason].remedy);
}

void record_status_size(size_t bytes, struct strbuf *out)
{
	if (bytes < 1000000)
		strbuf_format(out, "%.1f KB", (double)bytes / 1e3);
	else
		strbuf_format(out, "%.1f MB", (double)bytes / 1e6);
}
