#include "out/build_id_text.h"

#include "base/escape.h"

void build_id_print(const struct build_id *id, int width, const char *path, FILE *out)
{
	AUTO_STRBUF struct strbuf escaped = { 0 };

	escape_terminal(&escaped, path);
	fprintf(out, "%-*s %s\n", width, build_id_format(id).text, strbuf_text(&escaped));
}
