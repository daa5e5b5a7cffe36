/* `script` on an aggregate file. */
#include "out/align.h"
#include "out/script_page.h"
#include "sym/profile_lookup.h"

enum {
	PAGE_BYTES = 256 << 10
};

typedef VEC(struct script_place) place_list;

static u32 fields_held(const struct profile *profile)
{
	u32 held = FIELD_COMM | FIELD_TID | FIELD_PID | FIELD_EVENT | FIELD_PERIOD | FIELDS_OF_A_FRAME |
		   FIELD_SRCLINE | FIELD_CGROUP;

	return profile_has_label(profile, LABEL_CPU) ? held | FIELD_CPU : held;
}

static s32 id_of(const struct profile *profile, u32 labels, u32 key)
{
	const struct label *label = profile_label(profile, labels, key);

	return label && label->unit ? (s32)label->value : 0;
}

static void add_row(struct script_page *page, const struct profile_row *row, u32 held, place_list *places)
{
	const struct profile *profile = page->profile;
	const struct profile_event *event = &profile->events.items[row->event];
	const struct script_style *style = page->style;
	const char *comm = profile_label_text(profile, row->labels, LABEL_COMM);
	const char *cgroup = profile_label_text(profile, row->labels, LABEL_CGROUP);
	bool has_chain = event->has_stacks && !style->hide_chains;
	size_t most = !has_chain ? 1 : (size_t)style->max_stack ?: SIZE_MAX;
	/* A tracepoint's row has no trace to show, and needs its period like any other. */
	u32 type = event->attr.type == PERF_TYPE_TRACEPOINT ? PERF_TYPE_MAX : event->attr.type;

	places->count = 0;
	profile_for_each_caller(at, profile, row->stack) {
		u32 frame = profile->stacks.items[at].frame;

		if (places->count < most)
			vec_push(places, (struct script_place){ profile->frames.items[frame].offset,
								.frame = frame });
	}
	script_page_add(page, &(struct script_entry){
				      .fields = script_fields_of(&style->fields, type, held, has_chain),
				      .comm = *comm ? comm : "[unknown]",
				      .event = profile_text(profile, event->name),
				      .cgroup = *cgroup ? cgroup : NULL,
				      .pid = id_of(profile, row->labels, LABEL_PID),
				      .tid = id_of(profile, row->labels, LABEL_TID),
				      .cpu = id_of(profile, row->labels, LABEL_CPU),
				      .time = profile->start_time,
				      .period = row->period,
				      .leaf = profile->stacks.items[row->stack].frame,
				      .has_chain = has_chain,
				      .places = places->items,
				      .depth = places->count,
			      });
}

static struct error *check_style(const struct script_style *style, u32 held)
{
	bool needs_records = style->replay.times || style->clock;

	for (size_t i = 0; i < SHOW_COUNT; i++)
		needs_records |= style->shows[i];
	if (needs_records)
		return error_remedy(
			error_new(EINVAL,
				  "the recording holds only sums, with no times and no other records"),
			"Record with --stream.");
	return script_fields_refuse(
		(script_fields_named(&style->fields) | (style->filter.cpus.count ? FIELD_CPU : 0)) & ~held,
		false);
}

struct error *script_write_rows(struct profile *profile, const struct script_style *style, FILE *out)
{
	AUTO_VALUE(script_page_free) struct script_page page = { style, profile, .out = out };
	AUTO_VEC place_list places = { 0 };
	u32 held = fields_held(profile);

	TRY(check_style(style, held));
	filter_rows_by_labels(&style->filter, profile);
	profile_lookup(profile,
		       &(struct lookup_options){
			       .files = { .symfs = style->replay.symfs, .kallsyms = style->replay.kallsyms },
			       .lines = script_fields_named(&style->fields) & FIELD_SRCLINE,
			       .inlines = style->inlines });
	/* Readers of perf's lines find the period after the time, so the recording's start stands there. */
	held |= style->json ? 0 : FIELD_TIME;
	vec_for_each(event, &profile->events)
		page.event_width = MAX(page.event_width, (long)strlen(profile_text(profile, event->name)));
	/* They also keep only the first event that they meet. */
	for (u32 event = 0; event < profile->events.count; event++) {
		vec_for_each(row, &profile->rows) {
			if (row->event == event && row->period)
				add_row(&page, row, held, &places);
			if (script_page_size(&page) > PAGE_BYTES)
				TRY(script_page_write(&page, NULL));
		}
	}
	return script_page_write(&page, NULL);
}
