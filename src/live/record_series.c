#include "live/record_series.h"

#include "base/clock.h"
#include "base/log.h"

enum {
	STAMPS_PER_SECOND = 100
};

static char *stamped(const char *path, u64 stamp)
{
	time_t seconds = (time_t)(stamp / STAMPS_PER_SECOND);
	char text[sizeof("YYYYmmddHHMMSS")] = "";
	struct tm local;

	strftime(text, sizeof(text), "%Y%m%d%H%M%S", localtime_r(&seconds, &local));
	return mem_format("%s.%s%02llu", path, text, stamp % STAMPS_PER_SECOND);
}

static char *free_name(struct record_series *series, const char *path)
{
	u64 now = clock_read(CLOCK_REALTIME) / (NS_PER_SECOND / STAMPS_PER_SECOND);

	for (series->last_stamp = MAX(now, series->last_stamp + 1);; series->last_stamp++) {
		AUTO_FREE char *name = stamped(path, series->last_stamp);

		if (access(name, F_OK))
			return MOVE(name);
	}
}

struct error *record_series_add(struct record_series *series, const char *path)
{
	AUTO_FREE char *name = free_name(series, path);
	strvec *kept = &series->kept;

	if (rename(path, name))
		return error_system(errno, "cannot move %s to %s", path, name);
	log_note("Dump %s", name);
	if (series->keep)
		vec_push(kept, MOVE(name));
	if (kept->count > series->keep) {
		unlink(kept->items[0]);
		free(kept->items[0]);
		vec_remove_first(kept);
	}
	return NULL;
}

void record_series_free(struct record_series *series)
{
	strvec_free(&series->kept);
}
