#include "model/diff.h"

#include <math.h>

#include "base/text.h"

static const struct profile_event *event_of(const struct diff_side *side)
{
	return &side->profile->events.items[side->event];
}

static const char *event_name(const struct diff_side *side)
{
	return profile_text(side->profile, event_of(side)->name);
}

static const char *event_unit(const struct diff_side *side)
{
	return profile_text(side->profile, event_of(side)->unit);
}

/* Cycles sampled at a rate give CPU time: each sample stands for one turn of that rate. */
static bool is_cycles_at_a_rate(const struct diff_side *side)
{
	const struct perf_event_attr *attr = &event_of(side)->attr;

	return attr->size && attr->type == PERF_TYPE_HARDWARE &&
	       (attr->config & PERF_HW_EVENT_MASK) == PERF_COUNT_HW_CPU_CYCLES && attr->freq &&
	       attr->sample_freq;
}

static bool is_cpu_time(const struct diff_side *side)
{
	return is_cycles_at_a_rate(side) ||
	       (text_equal(event_unit(side), NANOSECONDS) && flame_is_sampled(side->profile, side->event));
}

static bool are_comparable(const struct diff_side *a, const struct diff_side *b, const char *wanted)
{
	if (wanted && !(profile_event_answers_to(a->profile, a->event, wanted) &&
			profile_event_answers_to(b->profile, b->event, wanted)))
		return false;
	if (text_equal(event_name(a), event_name(b)) && text_equal(event_unit(a), event_unit(b)))
		return true;
	/* Another measure of CPU time stands in only for an event that has no namesake. */
	return is_cpu_time(a) && is_cpu_time(b) && !profile_has_event(a->profile, event_name(b)) &&
	       !profile_has_event(b->profile, event_name(a));
}

static void add_event_names(struct strbuf *out, const struct diff_side *side)
{
	strbuf_format(out, "%s has", side->path);
	vec_for_each(event, &side->profile->events)
		strbuf_format(out, " %s", profile_text(side->profile, event->name));
	strbuf_add(out, side->profile->events.count ? "." : " none.");
}

static bool find_common_event(struct diff_side *a, struct diff_side *b, const char *wanted, bool with_samples)
{
	for (a->event = 0; a->event < a->profile->events.count; a->event++)
		for (b->event = 0; b->event < b->profile->events.count; b->event++)
			if (are_comparable(a, b, wanted) &&
			    (!with_samples || a->profile->events.items[a->event].samples ||
			     b->profile->events.items[b->event].samples))
				return true;
	return false;
}

static struct error *choose_events(struct diff_side *a, struct diff_side *b, const char *wanted)
{
	AUTO_STRBUF struct strbuf names = {};

	/* An event without samples, such as a hardware trace's own, is the last choice. */
	if (find_common_event(a, b, wanted, true) || find_common_event(a, b, wanted, false))
		return NULL;
	add_event_names(&names, a);
	strbuf_add_char(&names, '\n');
	add_event_names(&names, b);
	return error_remedy(
		wanted ? error_new(ENOENT, "the recordings do not both have the event '%s'", wanted)
		       : error_new(ENOENT, "the recordings have no event in common"),
		"%s", names.text);
}

static void add_amounts(struct diff_amounts *amounts, const struct flame_row *row)
{
	amounts->samples[row->series] += row->samples;
	amounts->period[row->series] += row->period;
}

static void set_scale(struct diff_side *side, bool as_time)
{
	const struct profile_event *event = event_of(side);

	side->sampled = flame_is_sampled(side->profile, side->event);
	side->estimated = as_time && is_cycles_at_a_rate(side);
	side->scale = 1 / (side->units ?: 1);
	if (side->estimated && event->period)
		side->scale *= (double)event->samples * 1e9 / (double)event->attr.sample_freq /
			       (double)event->period;
}

struct error *diff_match(struct diff *diff, const char *event)
{
	struct diff_side *sides = diff->sides;

	TRY(choose_events(&sides[DIFF_BEFORE], &sides[DIFF_AFTER], event));
	bool as_time = is_cpu_time(&sides[DIFF_BEFORE]) && is_cpu_time(&sides[DIFF_AFTER]);

	diff->unit = as_time ? NANOSECONDS : event_unit(&sides[DIFF_BEFORE]);
	diff->flame.naming = FLAME_ACROSS_RUNS;
	for (u32 side = 0; side < DIFF_SIDES; side++) {
		set_scale(&sides[side], as_time);
		flame_add(&diff->flame, sides[side].profile, sides[side].event, side);
	}
	vec_for_each(row, &diff->flame.rows)
		add_amounts(&diff->total, row);
	return NULL;
}

/* Samples arrive as if at random, so a value that rests on N of them is off by about 1/sqrt(N) of itself. */
struct diff_change diff_change_of(const struct diff *diff, const struct diff_amounts *amounts)
{
	struct diff_change change = {};
	double variance = 0;

	for (int side = 0; side < DIFF_SIDES; side++) {
		double period = (double)amounts->period[side], value = period * diff->sides[side].scale;

		change.value[side] = value;
		change.share[side] = period ? 100 * period / (double)diff->total.period[side] : 0;
		if (!diff->sides[side].sampled || !diff->total.samples[side])
			continue;
		/*
		 * No samples can hide about one, which matters when the other side was sampled far more
		 * often.
		 */
		double one_sample = (double)diff->total.period[side] * diff->sides[side].scale /
				    (double)diff->total.samples[side];

		variance += amounts->samples[side] ? value * value / (double)amounts->samples[side]
						   : one_sample * one_sample;
	}
	change.delta = change.value[DIFF_AFTER] - change.value[DIFF_BEFORE];
	change.is_noise = change.delta * change.delta < DIFF_NOISE_LIMIT * DIFF_NOISE_LIMIT * variance;
	return change;
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct diff_row *a = left, *b = right;
	int order = COMPARE(a->change.is_noise, b->change.is_noise);

	order = order ?: COMPARE(fabs(b->change.delta), fabs(a->change.delta));
	order = order ?: strcmp(flame_text(context, a->function), flame_text(context, b->function));
	return order ?: strcmp(flame_text(context, a->container), flame_text(context, b->container));
}

void diff_add_rows(struct diff *diff, bool children)
{
	const struct flame *flame = &diff->flame;
	AUTO_FREE const struct flame_row **counted = NEW_ARRAY(const struct flame_row *, flame->names.count);
	struct id_table ids = {};

	vec_for_each(source, &flame->rows) {
		for (u32 node = source->node; node; node = children ? flame->nodes.items[node].parent : 0) {
			u32 name = flame->nodes.items[node].name;
			struct diff_row row = { .container = source->container,
						.function = flame->names.items[name].text };

			/* A function that recurses is counted once a stack. */
			if (counted[name] == source || !flame->names.items[name].is_code)
				continue;
			counted[name] = source;
			u32 index = id_table_intern(&ids, &diff->rows, &row, 2 * sizeof(u32));

			add_amounts(&diff->rows.items[index].amounts, source);
		}
	}
	id_table_free(&ids);
	vec_for_each(row, &diff->rows)
		row->change = diff_change_of(diff, &row->amounts);
	if (diff->rows.count)
		qsort_r(diff->rows.items, diff->rows.count, sizeof(struct diff_row), compare_rows,
			&diff->flame);
}

void diff_free(struct diff *diff)
{
	flame_free(&diff->flame);
	vec_free(&diff->rows);
}
