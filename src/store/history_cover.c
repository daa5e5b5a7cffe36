#include "store/history_cover.h"

#include "base/clock.h"
#include "base/strbuf.h"

/* Between two files of one run, where the time of day and the duration come from different clocks. */
#define SEAM (NS_PER_SECOND / 4)
/* A window's last minute may still be running. */
#define UNWRITTEN (65 * NS_PER_SECOND)

enum {
	LISTED_GAPS = 10
};

void history_cover_add(struct history_cover *cover, const struct history_file *file)
{
	struct time_window *last = cover->stretches.count ? &vec_last(&cover->stretches) : NULL;
	u64 end = history_file_end(file);

	cover->recorded += file->duration;
	if (!last || file->start > last->until + SEAM) {
		vec_push(&cover->stretches, (struct time_window){ file->start, end });
		return;
	}
	if (file->start + SEAM < last->until)
		cover->overlap += MIN(last->until, end) - file->start;
	last->until = MAX(last->until, end);
}

struct time_window history_cover_span(const struct history_cover *cover)
{
	return (struct time_window){ cover->stretches.items[0].since, vec_last(&cover->stretches).until };
}

static u64 nearest_second(u64 ns)
{
	return (ns + NS_PER_SECOND / 2) / NS_PER_SECOND;
}

static struct tm local_time(u64 ns)
{
	struct tm local;

	localtime_r(&(time_t){ (time_t)nearest_second(ns) }, &local);
	return local;
}

char *time_window_text(struct time_window window)
{
	struct tm since = local_time(window.since), until = local_time(window.until);
	bool same_day = since.tm_year == until.tm_year && since.tm_yday == until.tm_yday;
	char first[64], last[64];

	strftime(first, sizeof(first), since.tm_gmtoff == until.tm_gmtoff ? "%F %T" : "%F %T %z", &since);
	strftime(last, sizeof(last), same_day ? "%T %z" : "%F %T %z", &until);
	return mem_format("%s to %s", first, last);
}

/* As in "1h5m". */
static void add_length(struct strbuf *out, u64 ns)
{
	static const u64 sizes[] = { 86400, 3600, 60, 1 };
	u64 seconds = nearest_second(ns);

	if (!seconds)
		strbuf_format(out, "%llums", ns / NS_PER_MS);
	for (size_t i = 0; i < ARRAY_SIZE(sizes); seconds %= sizes[i++])
		if (seconds >= sizes[i])
			strbuf_format(out, "%llu%c", seconds / sizes[i], "dhms"[i]);
}

static void add_window(struct strbuf *out, struct time_window window, u64 length)
{
	AUTO_FREE char *text = time_window_text(window);

	strbuf_format(out, "%s (", text);
	add_length(out, length);
}

char *history_cover_text(const struct history_cover *cover)
{
	struct strbuf text = { 0 };

	add_window(&text, history_cover_span(cover), cover->recorded);
	strbuf_add(&text, " recorded");
	if (cover->overlap) {
		strbuf_add(&text, "; the clock was set back, so ");
		add_length(&text, cover->overlap);
		strbuf_add(&text, " of these times came twice");
	}
	strbuf_add_char(&text, ')');
	return strbuf_take(&text);
}

char *history_cover_gaps(const struct history_cover *cover, struct time_window asked)
{
	struct time_window span = history_cover_span(cover);
	AUTO_VEC VEC(struct time_window) gaps = { 0 };
	struct strbuf text = { 0 };

	if (asked.since && span.since > asked.since + NS_PER_SECOND)
		vec_push(&gaps, (struct time_window){ asked.since, span.since });
	for (size_t i = 1; i < cover->stretches.count; i++)
		vec_push(&gaps, (struct time_window){ cover->stretches.items[i - 1].until,
						      cover->stretches.items[i].since });
	if (span.until + NS_PER_SECOND < asked.until && span.until + UNWRITTEN < clock_read(CLOCK_REALTIME))
		vec_push(&gaps, (struct time_window){ span.until, asked.until });
	for (size_t i = 0; i < MIN(gaps.count, LISTED_GAPS); i++) {
		strbuf_add(&text, i ? ", " : "");
		add_window(&text, gaps.items[i], gaps.items[i].until - gaps.items[i].since);
		strbuf_add_char(&text, ')');
	}
	if (gaps.count > LISTED_GAPS)
		strbuf_format(&text, ", and %zu more", gaps.count - LISTED_GAPS);
	return gaps.count ? strbuf_take(&text) : NULL;
}
