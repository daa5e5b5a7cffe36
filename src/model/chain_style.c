#include "model/chain_style.h"

#include "base/text.h"
#include "base/vec.h"

static bool choose(const char *word, const char *const *names, void *choice)
{
	for (int i = 0; names[i]; i++) {
		if (*names[i] && text_after(names[i], word)) {
			*(int *)choice = i;
			return true;
		}
	}
	return false;
}

#define CHOOSE(word, choice, ...) choose(word, (const char *const[]){ __VA_ARGS__, NULL }, choice)

struct error *chain_style_parse(struct chain_style *style, const char *words)
{
	AUTO_STRVEC strvec list = { 0 };
	bool has_threshold = false;
	char *end;

	strvec_split(&list, words, ",");
	vec_for_each(word, &list) {
		if (CHOOSE(*word, &style->type, "graph", "flat", "fractal", "folded", "none") ||
		    CHOOSE(*word, &style->order, "", "caller", "callee") ||
		    CHOOSE(*word, &style->key, "function", "address", "srcline") ||
		    CHOOSE(*word, &style->value, "percent", "period", "count") ||
		    (has_threshold && text_to_u64(*word, &style->limit)))
			continue;
		style->threshold = strtod(*word, &end);
		if (has_threshold || *end || !(style->threshold >= 0 && style->threshold <= 100))
			return error_remedy(
				error_new(EINVAL, "'%s' is not part of a call graph's style", *word),
				"Join with commas any of: graph, fractal, flat, folded or none; a threshold "
				"in percent,\n"
				"then a limit; caller or callee; function, address or srcline; percent, "
				"period or count.");
		has_threshold = true;
	}
	return NULL;
}
