/* What the browser and its views share. A view is one kind of screen, and lives in view_NAME.c. */
#pragma once

#include "model/scope.h"
#include "out/browser.h"
#include "out/grid.h"

struct view;

/* Those marked optional may be NULL. */
struct view_ops {
	enum watch_part shows; /* WATCH_PARTS for a page of text */
	const char *hints;     /* for the last line: "KEY:WHAT,..." */
	/* Builds what it shows, when it is in front and there is something to build it from. */
	void (*load)(struct view *view);
	/* Optional. Lets go of that, and accepts a view that holds nothing. */
	void (*unload)(struct view *view);
	/* Optional, in place of the grid's. */
	void (*draw)(struct view *view, struct area area);
	void (*search)(struct view *view, const char *text);
	/* Optional. Gives false for a key that is not its own. */
	bool (*key)(struct view *view, int key);
	/* Optional. Frees what outlasts an unloading. */
	void (*close)(struct view *view);
};

/* The first member of a view's own state. */
struct view {
	const struct view_ops *ops;
	struct browser *browser;
	char *title; /* its step in the path at the top, or NULL */
	struct scope scope;
	struct profile part; /* while a view of samples is loaded: its scope of the shown profile */
	struct grid grid;    /* its owner is the view */
	bool is_loaded;
};

struct tab {
	const char *name;
	struct view *(*open)(struct browser *browser);
	VEC(struct view *) views; /* the last is in front */
};

/* A question on the last line. */
struct prompt {
	const char *question; /* NULL unless one is being asked */
	struct strbuf answer;
	/* On an error, the question stays. */
	struct error *(*accept)(struct view *view, const char *answer);
	bool as_typed; /* `accept` gets every version, and "" if the user gives up */
};

struct counted {
	const struct counts *counts;
	const struct error *failure;
};

struct browser {
	struct browser_plan plan;
	struct loop *loop;
	struct browsed profile; /* NULLs until the first */
	struct counted counted[WATCH_PARTS];
	u32 event;
	bool is_paused;
	VEC(struct tab) tabs;
	size_t tab;
	struct prompt prompt;
	char *notice; /* on the last line, until the next key or for a few seconds */
	u64 notice_time;
	u64 noticed_messages; /* a hash of those that a notice has been taken from */
};

/* browser.c */

static inline struct view *browser_front(const struct browser *browser)
{
	return vec_last(&browser->tabs.items[browser->tab].views);
}

/* Takes the view over. */
void browser_push(struct browser *browser, struct view *view);
PRINTF_LIKE(2, 3) void browser_notice(struct browser *browser, const char *format, ...);

/* browser_frame.c: the lines above and below a view. Gives the area between them. */
struct area browser_draw_frame(struct browser *browser, struct area area);

/* browser_prompt.c */

void browser_ask(struct browser *browser, struct prompt prompt, const char *suggestion);
void browser_prompt_key(struct browser *browser, int key);
void browser_ask_to_search(struct browser *browser);
void browser_ask_to_save(struct browser *browser);

/* view.c */

/* `size` is of the view's own state, which starts zeroed. `title` and `scope` are copied, and may be NULL. */
void *view_new(size_t size, const struct view_ops *ops, struct browser *browser, const char *title,
	       const struct scope *scope);
/* False if there is nothing to show yet. */
bool view_load(struct view *view);
void view_unload(struct view *view);
void view_draw(struct view *view, struct area area);
void view_search(struct view *view, const char *text);
void view_free(struct view *view);
/* The view's scope of a profile, with shares relative to it. For scope_part_free(). */
void view_take_part(const struct view *view, const struct profile *whole, struct profile *part);
enum ink view_ink_of_frame(const struct profile *profile, u32 frame);

/* The views. A `frame` is one of the shown profile's. */

/* `sort` is a list of keys, or NULL for the report's own. */
struct view *view_functions_new(struct browser *browser, const char *title, const struct scope *scope,
				const char *sort);
/* With its subprograms. If the kernel has no such program, all BPF code. */
struct view *view_functions_of_program(struct browser *browser, u32 id, const char *name);
struct view *view_containers_new(struct browser *browser);
struct view *view_programs_new(struct browser *browser);
/* `row` narrows the samples further, but not what shares are of. */
struct view *view_calls_new(const struct view *from, const struct scope *row, u32 frame);
struct view *view_code_new(const struct view *from, u32 frame);
struct view *view_flame_new(struct browser *browser, const char *title, const struct scope *scope);
struct view *view_help_new(struct browser *browser);
struct view *view_details_new(struct browser *browser);
