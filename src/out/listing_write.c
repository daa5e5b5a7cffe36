#include "out/listing_write.h"

#include "base/log.h"
#include "out/annotation_json.h"
#include "out/emit.h"
#include "out/report_section.h"

enum {
	/* Functions that are filled at once: more take fewer passes over the symbols, and more memory. */
	BATCH_SIZE = 256
};

struct writing {
	const struct listing_plan *plan;
	struct annotator *annotator;
	FILE *out;
	struct strbuf text;
	size_t written, annotated; /* functions */
	strvec missing;		   /* "FILE: REASON" */
};

static void writing_free(struct writing *writing)
{
	strbuf_free(&writing->text);
	strvec_free(&writing->missing);
}

static void note_missing(struct writing *writing, const struct profile *profile,
			 const struct annotation *function)
{
	const char *file = profile_file_name(profile, profile->frames.items[function->frame].file);
	AUTO_FREE char *note = mem_format("%s: %s", file, function->missing);

	if (!strvec_has(&writing->missing, note))
		vec_push(&writing->missing, MOVE(note));
}

static void write_functions(struct writing *writing, struct listing *listing)
{
	const struct listing_plan *plan = writing->plan;

	for (size_t i = 0; i < listing->functions.count && !ferror(writing->out); i++) {
		struct annotation *function = &listing->functions.items[i];

		if (i % BATCH_SIZE == 0)
			annotator_fill(writing->annotator, function,
				       MIN(listing->functions.count - i, BATCH_SIZE));
		if (function->missing)
			note_missing(writing, listing->profile, function);
		else
			writing->annotated++;
		if (plan->format == LISTING_TEXT && !function->missing)
			annotation_text_add(listing, function, &plan->style, &writing->text);
		else if (plan->format != LISTING_TEXT && !(function->missing && plan->skip_missing))
			annotation_json_add(listing, function, !writing->written++, &writing->text);
		emit(&writing->text, writing->out);
		annotation_empty(function);
	}
}

/* The event whose listing has this one as a column. */
static u32 heading_event(const struct listing_plan *plan, const struct profile *profile, u32 event)
{
	return plan->format == LISTING_TEXT ? report_section_leader(profile, plan->group, event) : 0;
}

static void write_listing(struct writing *writing, const struct profile *profile, u32 heading)
{
	const struct listing_plan *plan = writing->plan;
	AUTO_VALUE(listing_free) struct listing listing = { .profile = profile };

	for (u32 event = 0; event < profile->events.count; event++)
		if (heading_event(plan, profile, event) == heading &&
		    (profile->events.items[event].samples || profile->events.items[event].period))
			vec_push(&listing.events, event);
	if (!listing.events.count)
		return;
	listing_fill(&listing, plan->least_share);
	if (plan->format != LISTING_TEXT)
		annotation_json_begin(&listing, plan->title, plan->format == LISTING_HTML, &writing->text);
	write_functions(writing, &listing);
	if (plan->format != LISTING_TEXT)
		annotation_json_end(plan->format == LISTING_HTML, &writing->text);
	emit(&writing->text, writing->out);
}

static struct error *conclude(const struct writing *writing)
{
	bool fails = !writing->annotated && writing->missing.count && !writing->plan->skip_missing;

	fflush(writing->out);
	for (size_t i = fails; i < writing->missing.count; i++)
		log_at(writing->plan->skip_missing ? LOG_VERBOSE : LOG_NOTE, "cannot annotate code in %s",
		       writing->missing.items[i]);
	if (!writing->annotated && !writing->missing.count)
		log_note("no function reaches --percent-limit");
	return fails ? error_new(ENOENT, "cannot annotate code in %s", writing->missing.items[0]) : NULL;
}

struct error *listing_write(const struct profile *profile, struct annotator *annotator,
			    const struct listing_plan *plan, FILE *out)
{
	AUTO_VALUE(writing_free)
	struct writing writing = { .plan = plan, .annotator = annotator, .out = out };

	for (u32 event = 0; event < profile->events.count; event++)
		write_listing(&writing, profile, event);
	return conclude(&writing);
}
