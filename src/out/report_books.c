#include "out/report_books.h"

#include <time.h>

#include "base/clock.h"
#include "base/escape.h"
#include "base/log.h"
#include "base/text.h"
#include "out/number.h"
#include "store/history_cover.h"

static void add_line(struct strbuf *out, const char *before, const char *text)
{
	strbuf_add(out, before);
	escape_terminal(out, text);
	strbuf_add_char(out, '\n');
}

static const char *find_fact(const struct profile *profile, const char *name)
{
	vec_for_each(fact, &profile->header)
		if (text_equal(profile_text(profile, fact->name), name))
			return profile_text(profile, fact->value);
	return NULL;
}

char *report_books_window(const struct profile *profile)
{
	const char *covered = find_fact(profile, COVERED_FACT);

	return covered ? mem_format("%s%s", covered, find_fact(profile, GAPS_FACT) ? " with gaps" : "")
		       : NULL;
}

/* A lost sample has no labels, so no filter can tell whose it was. */
static void add_lost(const struct profile *profile, u32 index, strvec *out)
{
	const struct profile_event *event = &profile->events.items[index];
	bool is_part = profile_event_lost(event) && profile_left_out(profile, index);

	for (int reason = 0; reason < LOSS_REASON_COUNT; reason++) {
		const struct loss_kind *kind = &loss_kinds[reason];
		u64 lost = event->lost[reason];

		if (lost)
			vec_push(out,
				 mem_format("Lost%s: %s%llu samples of '%s' (%.2f%%), %s%s%s",
					    is_part ? " in the whole recording, of which this is a part" : "",
					    kind->estimated ? "about " : "", lost,
					    profile_text(profile, event->name),
					    number_percent(lost, event->due ?: profile_event_whole(event)),
					    kind->name, kind->remedy ? "; " : "", kind->remedy ?: ""));
	}
}

void report_books_gaps(const struct profile *profile, strvec *out)
{
	const char *covered = find_fact(profile, COVERED_FACT), *gaps = find_fact(profile, GAPS_FACT);

	if (covered)
		vec_push(out, mem_format("Covers: %s", covered));
	if (gaps)
		vec_push(out, mem_format("Gaps: %s", gaps));
	vec_for_each(event, &profile->events) {
		const char *name = profile_text(profile, event->name);

		add_lost(profile, event - profile->events.items, out);
		if (event->unfinished)
			vec_push(out, mem_format("Unfinished stacks: %llu of %llu samples of '%s' (%.2f%%); "
						 "--sort unfinished says why",
						 event->unfinished, event->samples, name,
						 number_percent(event->unfinished, event->samples)));
	}
}

void report_books_note_gaps(const struct profile *profile)
{
	AUTO_STRVEC strvec gaps = { 0 };

	report_books_gaps(profile, &gaps);
	vec_for_each(gap, &gaps)
		log_note("%s", *gap);
}

void report_books_add_losses(const struct profile *profile, struct strbuf *out)
{
	AUTO_STRVEC strvec gaps = { 0 };
	u64 lost = 0;

	vec_for_each(event, &profile->events)
		lost += profile_event_lost(event);
	if (!profile->foreign)
		strbuf_format(out, "#\n# Total Lost Samples: %llu\n", lost);
	else
		strbuf_add(out, "#\n# Total Lost Samples: <not counted>\n");
	report_books_gaps(profile, &gaps);
	vec_for_each(gap, &gaps)
		add_line(out, "# ", *gap);
	strbuf_add(out, "#\n");
}

static void add_event(const struct profile *profile, const struct profile_event *event, struct strbuf *out)
{
	const struct perf_event_attr *attr = &event->attr;
	AUTO_STRBUF struct strbuf line = { 0 };

	strbuf_format(&line, "%s, unit = %s", profile_text(profile, event->name),
		      profile_text(profile, event->unit));
	if (attr->size)
		strbuf_format(&line, ", type = %u, config = %#llx, %s = %llu", attr->type, attr->config,
			      attr->freq ? "sample_freq" : "sample_period", attr->sample_period);
	if (&profile->events.items[event->leader] != event)
		strbuf_format(&line, ", group leader = %s",
			      profile_text(profile, profile->events.items[event->leader].name));
	add_line(out, "# event : name = ", line.text);
}

void report_books_write_header(const struct profile *profile, FILE *out)
{
	AUTO_STRBUF struct strbuf text = { 0 };
	time_t start = (time_t)(profile->start_time / NS_PER_SECOND);
	char date[32];

	strbuf_add(&text, "# ========\n");
	if (start && ctime_r(&start, date))
		strbuf_format(&text, "# captured on    : %s", date);
	vec_for_each(fact, &profile->header) {
		strbuf_add(&text, "# ");
		escape_terminal(&text, profile_text(profile, fact->name));
		add_line(&text, " : ", profile_text(profile, fact->value));
	}
	vec_for_each(event, &profile->events)
		add_event(profile, event, &text);
	if (profile->duration)
		strbuf_format(&text, "# sample duration : %10.3f ms\n",
			      (double)profile->duration / NS_PER_MS);
	fprintf(out, "%s# ========\n#\n", text.text);
}

static void add_count(struct strbuf *out, const char *name, u64 count)
{
	strbuf_format(out, "%20s events: %10llu\n", name, count);
}

static void add_event_stats(const struct profile *profile, const struct profile_event *event,
			    struct strbuf *out)
{
	escape_terminal(out, profile_text(profile, event->name));
	strbuf_add(out, " stats:\n");
	if (event->due)
		add_count(out, "DUE", event->due);
	if (event->uncounted)
		strbuf_format(out, "%20s events: <not counted>\n", "SAMPLE");
	else
		add_count(out, "SAMPLE", event->samples);
	if (event->left_out)
		add_count(out, "LEFT_OUT", event->left_out);
	if (profile->foreign)
		return;
	add_count(out, "LOST_SAMPLES", profile_event_lost(event));
	for (int reason = 0; reason < LOSS_REASON_COUNT; reason++)
		if (event->lost[reason])
			strbuf_format(out, "%27s: %10llu%s\n", loss_kinds[reason].name, event->lost[reason],
				      loss_kinds[reason].estimated ? "  (estimated)" : "");
	if (event->has_stacks)
		strbuf_format(out, "%27s: %10llu\n", "unfinished stacks", event->unfinished);
}

void report_books_write_stats(const struct profile *profile, FILE *out)
{
	AUTO_STRBUF struct strbuf text = { 0 };
	u64 whole = 0, samples = 0, lost = 0;

	vec_for_each(event, &profile->events) {
		whole += profile_event_whole(event);
		samples += event->samples;
		lost += profile_event_lost(event);
	}
	if (!profile->foreign) {
		strbuf_add(&text, "\nAggregated stats:\n");
		add_count(&text, "TOTAL", whole);
		add_count(&text, "SAMPLE", samples);
		add_count(&text, "LOST_SAMPLES", lost);
	}
	vec_for_each(event, &profile->events)
		add_event_stats(profile, event, &text);
	fputs(strbuf_text(&text), out);
}
