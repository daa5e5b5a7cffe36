/*
 * The full-screen browser of `top`, `report` and `annotate`. It runs on its caller's loop, and stops that
 * when the user quits. It borrows all that it is given, until it is given something newer.
 */
#pragma once

#include "live/watch.h"
#include "model/report_layout.h"
#include "out/annotation_text.h"
#include "sym/annotator.h"

/* A report's options rewrite a profile in ways that annotating and saving must not see. They may be one. */
struct browsed {
	const struct profile *shown;
	const struct profile *sampled;
};

/* What the user can ask of a live run. */
struct browser_controls {
	void (*start_counting)(void *context, enum watch_part part);
	/* Gives whether each refresh now starts from nothing. */
	bool (*toggle_zeroing)(void *context);
	void *context;
	bool counts_subtrees; /* a cgroup's row has those below it too, as under -G */
};

struct browser_plan {
	const char *command; /* these two head the screen */
	const char *subject;
	const struct report_style *style;
	const struct annotator_options *annotator;
	const struct annotation_style *annotation;
	unsigned int hidden_modes;	     /* -K and -U: a bit for each cpumode */
	bool starts_in_code;		     /* of the first row */
	bool has_more_keys;		     /* than were gathered, as a perf.data or a live run has */
	const struct browser_controls *live; /* NULL for a recording */
};

struct browser;

/* See terminal_is_usable(). */
MUST_CHECK struct error *browser_open(const struct browser_plan *plan, struct loop *loop,
				      struct browser **out);
void browser_close(struct browser *browser);
DEFINE_AUTO(struct browser, browser_close)
/* For a recording: opens a browser, and returns when the user quits. */
MUST_CHECK struct error *browser_run(const struct browser_plan *plan, struct browsed profile);

/* While it is, give it nothing newer. */
bool browser_is_paused(const struct browser *browser);
void browser_set_profile(struct browser *browser, struct browsed profile);
/* One interval of the cgroups or the programs, or why there is none. */
void browser_set_counts(struct browser *browser, enum watch_part part, const struct counts *counts,
			const struct error *failure);
void browser_draw(struct browser *browser);
