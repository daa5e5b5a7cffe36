#include "target/cgroup_pattern.h"

#include "base/intern.h"
#include "base/pattern.h"
#include "base/text.h"

/* The ']' that ends the bracket expression which starts at `open`, or NULL. */
static const char *bracket_end(const char *open)
{
	const char *at = open + 1;

	at += *at == '^';
	at += *at == ']';
	for (; *at && *at != ']'; at++) {
		const char *class_end = text_after(at, "[:") ? strstr(at + 2, ":]") : NULL;

		if (class_end)
			at = class_end + 1;
	}
	return *at ? at : NULL;
}

/* Up to the first comma that is not inside [] or {}. */
static size_t item_length(const char *text)
{
	const char *at = text;

	for (; *at && *at != ','; at++) {
		if (text_after(at, "\\[") || text_after(at, "\\\\"))
			at++;
		else if (*at == '[')
			at = bracket_end(at) ?: at;
		else if (*at == '{')
			at = strchr(at, '}') ?: at;
	}
	return at - text;
}

static void split_items(const char *text, bool regular, strvec *out)
{
	AUTO_INTERN struct intern seen = { 0 };

	do {
		size_t length = regular ? item_length(text) : strcspn(text, ",");
		AUTO_FREE char *item = length ? mem_string_n(text, length) : mem_string(regular ? "^$" : "/");

		if (intern_string(&seen, item) == out->count)
			vec_push(out, MOVE(item));
		text += length;
	} while (*text++);
}

static void free_compiled(regex_t *compiled, size_t count)
{
	for (size_t i = 0; compiled && i < count; i++)
		regfree(&compiled[i]);
	free(compiled);
}

static struct error *compile_items(const strvec *items, regex_t **out)
{
	regex_t *compiled = NEW_ARRAY(regex_t, items->count);

	for (size_t i = 0; i < items->count; i++) {
		struct error *err = pattern_compile(items->items[i], 0, &compiled[i]);

		if (err) {
			free_compiled(compiled, i);
			return err;
		}
	}
	*out = compiled;
	return NULL;
}

struct error *cgroup_pattern_parse(const char *text, struct cgroup_pattern *out)
{
	AUTO_VALUE(cgroup_pattern_free) struct cgroup_pattern pattern = { 0 };
	bool regular = strpbrk(text, "{}[]()|*+?^$");

	split_items(text, regular, &pattern.items);
	if (regular)
		TRY(compile_items(&pattern.items, &pattern.compiled));
	*out = MOVE_LEAVING(pattern, (struct cgroup_pattern){ 0 });
	return NULL;
}

struct cgroup_pattern cgroup_pattern_of_paths(const char *text)
{
	struct cgroup_pattern pattern = { 0 };

	split_items(text, false, &pattern.items);
	return pattern;
}

bool cgroup_pattern_matches(const struct cgroup_pattern *pattern, const char *path)
{
	/* perf matches the root as an empty string. */
	const char *subject = text_equal(path, "/") ? "" : path;

	for (size_t i = 0; pattern->compiled && i < pattern->items.count; i++)
		if (regexec(&pattern->compiled[i], subject, 0, NULL, 0) == 0)
			return true;
	return false;
}

void cgroup_pattern_free(struct cgroup_pattern *pattern)
{
	free_compiled(MOVE(pattern->compiled), pattern->items.count);
	strvec_free(&pattern->items);
}
