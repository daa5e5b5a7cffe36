#include "out/folded.h"

#include "base/escape.h"
#include "model/flame.h"
#include "out/number.h"

/* The format has no escape for its separator. Other tools put a colon in its place. */
static char *folded_name(const char *text)
{
	struct strbuf name = {};

	escape_terminal(&name, text);
	for (size_t i = 0; i < name.length; i++)
		if (name.text[i] == ';')
			name.text[i] = ':';
	return strbuf_take(&name);
}

/* Nodes come depth first, so each one's line is its parent's and one more name. */
static void write_lines(const struct flame *flame, char **names, bool by_period, FILE *out)
{
	AUTO_FREE size_t *line_ends = NEW_ARRAY(size_t, flame->nodes.count);
	AUTO_STRBUF struct strbuf line = {};
	size_t row = 0;

	for (u32 number = 1; number < flame->nodes.count; number++) {
		const struct flame_node *node = &flame->nodes.items[number];
		u64 weight = 0;

		strbuf_truncate(&line, line_ends[node->parent]);
		if (node->parent)
			strbuf_add_char(&line, ';');
		strbuf_add(&line, names[node->name]);
		line_ends[number] = line.length;
		for (; row < flame->rows.count && flame->rows.items[row].node == number; row++)
			weight += by_period ? flame->rows.items[row].period : flame->rows.items[row].samples;
		if (!weight)
			continue;
		strbuf_add_char(&line, ' ');
		number_add_whole(&line, weight, NULL);
		strbuf_add_char(&line, '\n');
		fwrite(line.text, 1, line.length, out);
	}
}

void folded_write(const struct profile *profile, u32 event, FILE *out)
{
	AUTO_FLAME struct flame flame = { .naming = FLAME_BY_NAME };
	AUTO_STRVEC strvec names = {};

	flame_add(&flame, profile, event, 0);
	flame_sort(&flame);
	vec_for_each(name, &flame.names)
		vec_push(&names, folded_name(flame_text(&flame, name->text)));
	write_lines(&flame, names.items, !flame_is_sampled(profile, event), out);
}
