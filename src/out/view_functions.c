/* The table of a report: functions, or whatever else the sort keys tell apart. */
#include "base/text.h"
#include "model/branches.h"
#include "model/lasting_name.h"
#include "out/report_section.h"
#include "out/view.h"
#include "sym/bpf_code.h"

#define INSIDE_KEYS "comm,dso,symbol"

/* What a column of the grid shows. */
struct source {
	const struct sort_key *key;
	size_t index; /* in the table's keys */
	size_t member;
};

struct functions {
	struct view view;
	char *sort; /* NULL for the report's own columns */
	bool only_bpf;
	strvec program; /* with that, the names of its functions, or none for every program */
	struct report_style style;
	struct report_section section;
	VEC(struct source) sources;
	char *failure;
};

static bool is_number(const struct sort_key *key)
{
	return sort_key_is_sum(key) || key->times_samples;
}

static bool is_share(const struct sort_key *key)
{
	return key->kind == KEY_SHARE || key->kind == KEY_CHILDREN_SHARE;
}

/* Whether each row lies within one function. */
static bool has_functions(const struct functions *self)
{
	vec_for_each(key, &self->section.layout.keys)
		if (text_after(key->name, "symbol") || text_after(key->name, "addr") ||
		    text_equal(key->name, "srcline"))
			return true;
	return false;
}

/* A branch goes by its source, where its block is. */
static u32 frame_of(const struct functions *self, const struct table_entry *entry)
{
	const struct profile *profile = &self->view.part;
	const struct label *from =
		profile_label(profile, entry->labels,
			      intern_find(&profile->strings, BRANCH_FROM_LABEL, strlen(BRANCH_FROM_LABEL)));

	return from && from->value < profile->frames.count ? from->value : entry->frame;
}

static void fill(void *owner, u32 item, size_t number, struct grid_cell *cell)
{
	const struct functions *self = owner;
	const struct source *source = &self->sources.items[number];
	const struct table_entry *entry = &self->section.table.entries.items[item];

	if (is_number(source->key)) {
		cell->value = report_section_add_number(&self->section, entry, source->key, source->member,
							&cell->text);
		cell->ink = is_share(source->key) ? ink_of_share(cell->value) : INK_PLAIN;
		return;
	}
	strbuf_add(&cell->text, table_cell(&self->section.table, entry, source->index)->text);
	if (text_after(strbuf_text(&cell->text), "[k] "))
		cell->ink = INK_KERNEL;
}

static enum grid_kind kind_of(const struct sort_key *key)
{
	if (text_equal(key->name, "cgroup") || text_equal(key->name, "container"))
		return GRID_PATH;
	return is_number(key) ? GRID_NUMBER : GRID_TEXT;
}

static void add_columns(struct functions *self, const struct sort_key *key)
{
	const struct report_section *section = &self->section;
	const struct profile *profile = section->profile;
	size_t members = sort_key_is_sum(key) ? section->events.count : 1;

	for (size_t member = 0; member < members; member++) {
		const char *event =
			profile_text(profile, profile->events.items[section->events.items[member]].name);
		AUTO_FREE char *title =
			mem_format("%s%s%s", members > 1 ? event : "", members > 1 ? "\n" : "",
				   report_section_title(section, key));

		if (!self->view.grid.is_sorted && !member &&
		    text_equal(key->name, section->layout.keys.items->name))
			self->view.grid.sorted_by = self->sources.count;
		grid_add_column(&self->view.grid, title, kind_of(key), self->sources.count);
		if (is_share(key) && members == 1 && key == section->layout.columns.items)
			grid_add_column(&self->view.grid, "", GRID_BAR, self->sources.count);
		vec_push(&self->sources,
			 (struct source){ key, sort_keys_find(&section->layout.keys, key->name), member });
	}
}

/*
 * A cell's number is no part of it, since that may be an index into one profile. Functions of one name differ
 * in their start.
 */
static u64 identify(void *owner, u32 item)
{
	const struct functions *self = owner;
	const struct table_entry *entry = &self->section.table.entries.items[item];
	const struct profile *profile = &self->view.part;
	const struct profile_frame *place = &profile->frames.items[frame_of(self, entry)];
	u64 id = 0;

	if (has_functions(self) && !profile_file_is_jit(profile, place->file))
		id = profile->functions.items[place->function].start;
	vec_for_each(source, &self->sources) {
		const char *text = is_number(source->key)
					   ? ""
					   : table_cell(&self->section.table, entry, source->index)->text;

		id = 31 * id + hash_bytes(text, sort_key_lasting_length(source->key, text));
	}
	return id;
}

static struct report_style style_for(const struct view *view, const char *sort)
{
	struct report_style style = *view->browser->plan.style;

	style.chains.type = CHAIN_NONE;
	if (sort) {
		style.sort = sort;
		style.fields = NULL;
		style.show_parent = false;
	}
	return style;
}

/* Callers' shares say nothing where the keys are all of labels. */
static struct error *build(struct functions *self)
{
	const struct profile *profile = &self->view.part;
	AUTO_VALUE(report_layout_free) struct report_layout layout = { 0 };
	bool has_frames = false;

	self->style = style_for(&self->view, self->sort);
	self->section = (struct report_section){ .profile = profile, .style = &self->style };
	if (!profile->events.count)
		return error_new(ENODATA, "No samples.");
	u32 leader = report_section_leader(profile, self->style.group, self->view.browser->event);

	TRY(report_layout_of(&self->style, profile, leader, &layout));
	vec_for_each(key, &layout.keys)
		has_frames |= key->kind == KEY_OF_FRAME;
	if (!has_frames && !self->style.children && !self->style.filter.symbols.count &&
	    !self->style.filter.files.count)
		self->style.children = CHOICE_OFF;
	return report_section_build(&self->section, leader);
}

static bool is_of_program(const struct functions *self, const struct table_entry *entry)
{
	AUTO_STRBUF struct strbuf name = { 0 };

	profile_frame_name(&self->view.part, entry->frame, &name);
	return self->program.count ? strvec_has(&self->program, strbuf_text(&name))
				   : lasting_name_is_bpf(strbuf_text(&name));
}

static void load(struct view *view)
{
	struct functions *self = (struct functions *)view;
	const struct table *table = &self->section.table;
	AUTO(error_free) struct error *err = build(self);

	self->failure = err ? mem_string(err->message) : NULL;
	view->grid.empty = self->failure ?: "No samples.";
	if (err)
		return;
	vec_for_each(key, &self->section.layout.columns)
		add_columns(self, key);
	view->grid.keeps_last = text_equal(vec_last(&self->section.layout.columns).name, "symbol");
	vec_for_each(entry, &table->entries)
		if (report_section_reaches_limit(&self->section, entry) &&
		    (!self->only_bpf || is_of_program(self, entry)))
			vec_push(&view->grid.rows, (struct grid_row){ .item = entry - table->entries.items });
}

static void unload(struct view *view)
{
	struct functions *self = (struct functions *)view;

	report_section_free(&self->section);
	vec_free(&self->sources);
	free(MOVE(self->failure));
}

/* Adds the entry's cells of one kind to a scope, and to the words for it. */
static void narrow(const struct functions *self, const struct table_entry *entry, enum key_kind kind,
		   struct scope *scope, struct strbuf *words)
{
	vec_for_each(source, &self->sources) {
		if (source->key->kind != kind)
			continue;
		const char *text = table_cell(&self->section.table, entry, source->index)->text;

		scope_add_term(scope, source->key->name, text);
		if (words && !text_equal(text, NO_VALUE))
			strbuf_format(words, "%s%s", words->length ? " " : "", text + strspn(text, " "));
	}
}

static bool has_own_samples(const struct functions *self, const struct table_entry *entry)
{
	for (size_t member = 0; member < self->section.events.count; member++) {
		struct amount own = table_sums(&self->section.table, entry, member)->self;

		if (own.samples || own.period)
			return true;
	}
	return false;
}

/* A row of containers, commands or files leads to its functions. */
static void enter_group(struct functions *self, const struct table_entry *entry, bool as_flame)
{
	struct browser *browser = self->view.browser;
	AUTO_VALUE(scope_free) struct scope scope = { 0 };
	AUTO_STRBUF struct strbuf words = { 0 };

	/* A scope goes by the leaf, so this one would be empty. */
	if (!has_own_samples(self, entry)) {
		browser_notice(browser,
			       "Only its callees have samples. For its functions, press s and add sym.");
		return;
	}
	scope_copy(&scope, &self->view.scope);
	narrow(self, entry, KEY_OF_LABELS, &scope, &words);
	narrow(self, entry, KEY_OF_FRAME, &scope, &words);
	browser_push(browser,
		     as_flame ? view_flame_new(browser, words.text ?: NO_VALUE, &scope)
			      : view_functions_new(browser, words.text ?: NO_VALUE, &scope, INSIDE_KEYS));
}

static void enter_function(struct functions *self, const struct table_entry *entry, bool as_code)
{
	struct browser *browser = self->view.browser;
	AUTO_VALUE(scope_free) struct scope row = { 0 };
	u32 frame = frame_of(self, entry);

	if (as_code || !self->view.part.events.items[browser->event].has_stacks) {
		if (!as_code)
			browser_notice(browser, "Callers and callees need stacks (-g), so here is the code.");
		browser_push(browser, view_code_new(&self->view, frame));
	} else {
		narrow(self, entry, KEY_OF_LABELS, &row, NULL);
		browser_push(browser, view_calls_new(&self->view, &row, frame));
	}
}

static struct error *regroup(struct view *view, const char *sort)
{
	struct functions *self = (struct functions *)view;
	const struct profile *profile = view->browser->profile.shown;
	const struct report_style style = style_for(view, sort);
	struct report_needs needs = { 0 }, met = { 0 };
	struct profile checked = *profile;

	/* Without rows, no label is missed. */
	if (view->browser->plan.has_more_keys)
		checked.rows.count = 0;
	TRY(report_layout_check(&checked, &style, &needs));
	TRY(report_layout_check(profile, view->browser->plan.style, &met));
	AUTO(error_free) struct error *missed = report_layout_check(profile, &style, &needs);

	if (missed || needs.lines > met.lines || needs.parents > met.parents)
		return error_remedy(error_new(EINVAL, "Those keys need a look-up first"),
				    "Start with --sort %s.", sort);
	view_unload(view);
	free(self->sort);
	self->sort = mem_string(sort);
	/* Rows by other keys need not be functions. */
	if (MOVE_LEAVING(self->only_bpf, false))
		free(MOVE(view->title));
	view->grid.is_sorted = view->grid.reversed = view->grid.has_choice = false;
	return NULL;
}

static void ask_for_keys(struct functions *self)
{
	AUTO_STRBUF struct strbuf names = { 0 };

	vec_for_each(key, &self->section.layout.keys)
		if (!sort_key_is_sum(key))
			strbuf_format(&names, "%s%s", names.length ? "," : "", key->name);
	browser_ask(self->view.browser, (struct prompt){ "Add up by", .accept = regroup },
		    strbuf_text(&names));
	browser_notice(self->view.browser,
		       "Some keys: comm, pid, tgid, dso, sym, addr, cgroup, container, unfinished");
}

static bool on_key(struct view *view, int key)
{
	struct functions *self = (struct functions *)view;
	const struct grid_row *row = grid_selected(&view->grid);
	const struct table_entry *entry = row ? &self->section.table.entries.items[row->item] : NULL;

	if (key == 's')
		ask_for_keys(self);
	else if (key == 'f' && (!entry || has_functions(self)))
		browser_push(view->browser, view_flame_new(view->browser, "flame graph", &view->scope));
	else if (entry && (key == '\n' || key == 'a') && has_functions(self))
		enter_function(self, entry, key == 'a');
	else if (entry && (key == '\n' || key == 'f'))
		enter_group(self, entry, key == 'f');
	else if (entry && key == 'a')
		browser_notice(view->browser, "This row is no function. Enter shows those in it.");
	else
		return false;
	return true;
}

static void on_close(struct view *view)
{
	free(((struct functions *)view)->sort);
	strvec_free(&((struct functions *)view)->program);
}

static const struct view_ops ops = {
	.shows = WATCH_SAMPLES,
	.hints = "Enter:open,a:annotate,<>:sort,f:flame",
	.load = load,
	.unload = unload,
	.key = on_key,
	.close = on_close,
};

struct view *view_functions_new(struct browser *browser, const char *title, const struct scope *scope,
				const char *sort)
{
	struct functions *self = view_new(sizeof(*self), &ops, browser, title, scope);

	self->sort = mem_string_or_null(sort);
	self->view.grid.fill = fill;
	self->view.grid.identify = identify;
	return &self->view;
}

struct view *view_functions_of_program(struct browser *browser, u32 id, const char *name)
{
	AUTO_VEC bpf_functions functions = bpf_code_read(id);
	struct view *view = view_functions_new(browser, functions.count ? name : "BPF code", NULL, "symbol");
	struct functions *self = (struct functions *)view;

	self->only_bpf = true;
	vec_for_each(function, &functions) {
		vec_push(&self->program, MOVE(function->code.name));
		code_free(&function->code);
	}
	return view;
}
