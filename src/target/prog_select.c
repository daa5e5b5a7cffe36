#include "target/prog_select.h"

#include <fnmatch.h>
#include <limits.h>
#include <linux/magic.h>
#include <signal.h>
#include <sys/vfs.h>

#include "base/text.h"
#include "target/prog_holders.h"

static bool is_digits(const char *text)
{
	return !text[strspn(text, "0123456789")];
}

static struct error *classify(struct prog_selector *selector)
{
	const char *text = selector->key = selector->text, *rest;

	if ((rest = text_after(text, "pid:"))) {
		selector->kind = SELECT_PID;
		if (!text_to_u64(rest, &selector->number) || !selector->number || selector->number > INT_MAX)
			return error_new(EINVAL, "'%s' is not a process id", rest);
	} else if ((rest = text_after(text, "comm:"))) {
		selector->kind = SELECT_COMM;
		selector->key = rest;
	} else if (strchr(text, '/')) {
		selector->kind = SELECT_PINS;
	} else if (text_equal(text, "all") || strpbrk(text, "*?[")) {
		selector->kind = SELECT_GLOB;
		selector->key = text_equal(text, "all") ? "*" : text;
	} else if (is_digits(text) && strlen(text) != 2 * BPF_TAG_SIZE) {
		selector->kind = SELECT_ID;
		text_to_u64(text, &selector->number);
	} else {
		selector->kind = SELECT_NAME;
	}
	return NULL;
}

struct error *prog_selection_parse(const strvec *lists, prog_selection *out)
{
	AUTO_STRVEC strvec texts = { 0 };

	vec_for_each(list, lists)
		strvec_split(&texts, *list, ", \t\r\n");
	if (!texts.count)
		return error_new(EINVAL, "-b names no program");
	vec_for_each(text, &texts) {
		vec_push(out, (struct prog_selector){ .text = mem_string(*text) });
		TRY(classify(&vec_last(out)));
	}
	return NULL;
}

void prog_selection_free(prog_selection *selection)
{
	vec_for_each(selector, selection) {
		free(selector->text);
		map_free(&selector->held);
	}
	vec_free(selection);
}

static bool is_on_bpf_file_system(const char *path)
{
	struct statfs system;

	return !statfs(path, &system) && system.f_type == BPF_FS_MAGIC;
}

void prog_selection_refresh(prog_selection *selection)
{
	vec_for_each(selector, selection) {
		AUTO_PROG_HOLDERS prog_holders holders = { 0 };

		if (selector->kind == SELECT_PINS && is_on_bpf_file_system(selector->key))
			prog_holders_of_pins(selector->key, &holders);
		else if (selector->kind == SELECT_PID)
			prog_holders_of_process((pid_t)selector->number, &holders);
		else if (selector->kind == SELECT_COMM)
			prog_holders_of_processes(selector->key, &holders);
		map_free(&selector->held);
		vec_for_each(holder, &holders)
			map_insert(&selector->held, holder->prog_id);
	}
}

/* Without BTF, the kernel keeps only the start of a name. */
static bool is_named(const struct prog *prog, const char *name)
{
	return prog->function ? text_equal(prog->name, name)
			      : !strncmp(prog->name, name, BPF_OBJ_NAME_LEN - 1);
}

bool prog_selector_matches(const struct prog_selector *selector, const struct prog *prog)
{
	switch (selector->kind) {
	case SELECT_ID:
		return prog->id == selector->number;
	case SELECT_NAME:
		return is_named(prog, selector->key) || !strcasecmp(prog->tag, selector->key);
	case SELECT_GLOB:
		return !fnmatch(selector->key, prog->name, 0) &&
		       (!text_after(prog->name, PROG_OWN_PREFIX) || text_after(selector->key, "tally"));
	default:
		return map_find(&selector->held, prog->id);
	}
}

bool prog_selector_follows(const struct prog_selector *selector)
{
	return selector->kind == SELECT_GLOB || prog_selector_has_total(selector);
}

bool prog_selector_has_total(const struct prog_selector *selector)
{
	return selector->kind == SELECT_PID || selector->kind == SELECT_COMM;
}

static struct error *unknown_name(const char *name)
{
	struct error *err = error_new(ENOENT, "no BPF program has the name or tag '%s'", name);
	struct nearest_name nearest = { .typed = name };
	AUTO_STRVEC strvec names = { 0 };

	for (u32 id = 0; (id = prog_next_id(id));) {
		AUTO_PROG struct prog prog = { 0 };

		if (prog_describe(id, &prog)) {
			vec_push(&names, MOVE(prog.name));
			nearest_name_offer(&nearest, vec_last(&names));
		}
	}
	if (nearest.best)
		return error_remedy(err, "Did you mean %s?", nearest.best);
	return error_remedy(
		err, "`tally progs` lists them. A glob, such as '%s*', waits for one to be loaded.", name);
}

struct error *prog_selector_unmatched(const struct prog_selector *selector)
{
	switch (selector->kind) {
	case SELECT_ID:
		return error_remedy(
			error_new(ENOENT, "there is no BPF program with the id %s", selector->text),
			"`tally progs` lists them.");
	case SELECT_NAME:
		return unknown_name(selector->key);
	case SELECT_PINS:
		if (access(selector->key, F_OK))
			return error_system(errno, "cannot open %s", selector->key);
		return error_new(ENOENT, "no BPF program is pinned at %s", selector->key);
	case SELECT_PID:
		if (kill((pid_t)selector->number, 0) && errno == ESRCH)
			return error_new(ESRCH, "there is no process %llu", selector->number);
		return NULL;
	default:
		return NULL;
	}
}
