#include "store/history_folder.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/text.h"

#define DATE_FORMAT "%Y%m%dT%H%M%S"
#define MAX_MS (INT64_MAX / NS_PER_MS)

char *history_default_base(void)
{
	const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");

	if (!geteuid())
		return mem_string(HISTORY_SYSTEM_BASE);
	if (state && *state == '/')
		return mem_format("%s/tally", state);
	return home && *home ? mem_format("%s/.local/state/tally", home) : NULL;
}

char *history_file_name(const struct history_file *file)
{
	time_t seconds = (time_t)(file->start / NS_PER_SECOND);
	struct tm utc;
	char date[32];

	strftime(date, sizeof(date), DATE_FORMAT, gmtime_r(&seconds, &utc));
	return mem_format("%s.%03lluZ_%llums_%llu.pb.gz", date, file->start / NS_PER_MS % 1000,
			  file->duration / NS_PER_MS, file->tick / NS_PER_MS);
}

/* The milliseconds that follow `before`. Sets *text to NULL if there are none. */
static u64 take_ms(char **text, const char *before)
{
	const char *digits = *text ? text_after(*text, before) : NULL;
	u64 ms = digits ? strtoull(digits, text, 10) : UINT64_MAX;

	if (ms > MAX_MS)
		*text = NULL;
	return ms * NS_PER_MS;
}

/* Only the very name that tally would write is taken, since these are the files that it removes. */
static bool parse_name(const char *name, struct history_file *out)
{
	struct tm utc = { 0 };
	char *rest = strptime(name, DATE_FORMAT, &utc);

	out->start = timegm(&utc) * NS_PER_SECOND + take_ms(&rest, ".");
	out->duration = take_ms(&rest, "Z_");
	out->tick = take_ms(&rest, "ms_");
	AUTO_FREE char *ours = rest && out->start <= INT64_MAX ? history_file_name(out) : NULL;

	return ours && text_equal(name, ours);
}

static int compare_ticks(const void *a, const void *b)
{
	const struct history_file *left = a, *right = b;

	return COMPARE(left->tick, right->tick) ?: COMPARE(left->start, right->start);
}

bool history_folder_list(int folder_fd, history_files *out)
{
	int fd = openat(folder_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	AUTO_CLOSEDIR DIR *folder = fd < 0 ? NULL : fdopendir(fd);
	struct history_file file;

	if (!folder)
		return false;
	out->count = 0;
	for (const struct dirent *entry; (entry = readdir(folder));)
		if (parse_name(entry->d_name, &file))
			vec_push(out, file);
	vec_sort(out, compare_ticks);
	return true;
}
