/* `script` on a file of `stat record`: each counter in each interval, in perf's columns. */
#include "base/escape.h"
#include "out/script.h"
#include "store/counts_file.h"

static void add_round(const struct counts_reader *reader, struct strbuf *text)
{
	vec_for_each(count, &reader->round) {
		strbuf_format(text, "%3d %8d %15llu %15llu %15llu %15llu ", count->cpu, count->thread,
			      count->added.value, count->added.enabled, count->added.running,
			      reader->timestamp_ns);
		escape_terminal(text, reader->events.events.items[count->event].name);
		strbuf_add_char(text, '\n');
	}
}

struct error *script_write_counts(struct perfdata *file, FILE *out)
{
	AUTO_VALUE(counts_reader_free) struct counts_reader reader = { .file = file };
	AUTO_STRBUF struct strbuf text = { 0 };

	fprintf(out, "%3s %8s %15s %15s %15s %15s %s\n", "CPU", "THREAD", "VAL", "ENA", "RUN", "TIME",
		"EVENT");
	for (bool more = true; !ferror(out); strbuf_truncate(&text, 0)) {
		TRY(counts_reader_next(&reader, &more));
		if (!more)
			break;
		add_round(&reader, &text);
		fputs(strbuf_text(&text), out);
		fflush(out);
	}
	return NULL;
}
