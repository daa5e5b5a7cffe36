#include "event/aux_events.h"

#include "base/file.h"
#include "base/text.h"

enum {
	PT_USUAL_PERIOD = 3,	 /* the exponent, of both timing and synchronization packets */
	SPE_USUAL_PERIOD = 4096, /* where the driver recommends none */
};

static u64 read_hex(const struct pmu *pmu, const char *name)
{
	AUTO_FREE char *text = file_read("%s/%s", pmu->folder, name);

	return text ? strtoull(text, NULL, 16) : 0;
}

/* `offered` has a bit for each. Takes the longest up to the usual one, or else the shortest. */
static int choose_period(u64 offered)
{
	u64 short_enough = offered & ((2 << PT_USUAL_PERIOD) - 1);

	return short_enough ? 63 - __builtin_clzll(short_enough) : __builtin_ctzll(offered);
}

static char *pt_default_terms(const struct pmu *pmu)
{
	u64 mtc = file_read_number(1, "%s/caps/mtc", pmu->folder) ? read_hex(pmu, "caps/mtc_periods") : 0;
	u64 psb = file_read_number(1, "%s/caps/psb_cyc", pmu->folder) ? read_hex(pmu, "caps/psb_periods") : 0;
	AUTO_STRBUF struct strbuf terms = { 0 };
	struct pmu_format format;

	strbuf_add(&terms, "tsc");
	if (mtc)
		strbuf_format(&terms, ",mtc,mtc_period=%d", choose_period(mtc));
	if (mtc && psb)
		strbuf_format(&terms, ",psb_period=%d", choose_period(psb));
	if (pmu_read_format(pmu, "pt", &format) && pmu_read_format(pmu, "branch", &format))
		strbuf_add(&terms, ",pt,branch");
	return strbuf_take(&terms);
}

char *aux_default_terms(const struct pmu *pmu)
{
	if (text_equal(pmu->name, INTEL_PT_PMU))
		return pt_default_terms(pmu);
	return mem_string(text_after(pmu->name, ARM_SPE_PMU) ? "ts_enable" : "");
}

bool event_has_aux(const struct event *event)
{
	const char *pmu = event->parts.count ? event->parts.items[0].pmu : "";

	return text_equal(pmu, INTEL_PT_PMU) || text_after(pmu, ARM_SPE_PMU);
}

const struct event *aux_event_of(const struct event_list *list)
{
	vec_for_each(event, &list->events)
		if (event_has_aux(event))
			return event;
	return NULL;
}

static struct error *settle_part(struct event_part *part, struct sampling_options *options)
{
	AUTO_VALUE(pmu_set_free) struct pmu_set pmus = { 0 };
	const struct pmu *pmu = pmu_set_find_type(&pmus, part->attr.type);
	struct pmu_format physical;

	if (!pmu || part->attr.freq)
		return error_new(EINVAL, "%s takes a period, not a frequency", part->pmu);
	if (text_equal(part->pmu, INTEL_PT_PMU)) {
		part->attr.sample_period = 1;
		return NULL;
	}
	if (!part->attr.sample_period)
		part->attr.sample_period =
			options->period
				?: (u64)file_read_number(SPE_USUAL_PERIOD, "%s/caps/min_interval",
							 pmu->folder);
	options->stream.addresses = true;
	options->stream.physical_addresses |=
		pmu_read_format(pmu, "pa_enable", &physical) && part->attr.config & physical.bits;
	return NULL;
}

struct error *aux_settle(struct event_list *list, struct sampling_options *options)
{
	struct stream_options *stream = &options->stream;

	if (!aux_event_of(list))
		return NULL;
	if (stream->has_clock)
		return error_new(
			EINVAL,
			"a trace's times can only be matched with the kernel's own clock, so leave out -k");
	vec_for_each(event, &list->events)
		for (size_t i = 0; event_has_aux(event) && i < event->parts.count; i++)
			TRY(settle_part(&event->parts.items[i], options));
	stream->has_clock = stream->switch_events = true;
	stream->clock = PERF_CLOCK;
	/* Only a decoder can tell which files ran. */
	stream->all_build_ids |= !stream->no_build_ids;
	return NULL;
}
