#include "sym/debuginfod.h"

#include <elfutils/debuginfod.h>
#include <errno.h>

#include "base/clock.h"
#include "base/library.h"
#include "base/log.h"
#include "base/signals.h"

#define REST (300 * NS_PER_SECOND)

struct download {
	const char *title;
	u64 next_note;
};

/* The callback has no argument of ours, and the library's getter would itself need finding. */
static __thread struct download download;

/* Giving 1 ends the download. A live run cannot read its signals while it waits here. */
static int show_progress(debuginfod_client *client, long done, long total)
{
	u64 now = clock_now();

	if (signals_end_is_waiting())
		return 1;
	if (now < download.next_note)
		return 0;
	download.next_note = now + 2 * NS_PER_SECOND;
	if (total > 0)
		log_note("debuginfod: fetching for %s: %.0f%%", download.title,
			 100.0 * (double)done / (double)total);
	else
		log_note("debuginfod: waiting for %s (unset DEBUGINFOD_URLS to go without)", download.title);
	return 0;
}

static int fetch(void *library, const struct build_id *id, enum debuginfod_wanted wanted)
{
	debuginfod_client *client = LIBRARY_FUNCTION(library, debuginfod_begin)();

	if (!client)
		return -ENOMEM;
	LIBRARY_FUNCTION(library, debuginfod_set_progressfn)(client, show_progress);
	int fd = (wanted == DEBUGINFOD_EXECUTABLE ? LIBRARY_FUNCTION(library, debuginfod_find_executable)
						  : LIBRARY_FUNCTION(library, debuginfod_find_debuginfo))(
		client, id->bytes, id->size, NULL);

	LIBRARY_FUNCTION(library, debuginfod_end)(client);
	return fd;
}

struct elf_file *debuginfod_fetch(struct debuginfod *servers, const struct build_id *id,
				  enum debuginfod_wanted wanted, const char *title)
{
	const char *urls = getenv("DEBUGINFOD_URLS");

	if (!urls || !urls[strspn(urls, " ")] || !build_id_is_real(id) ||
	    clock_now() < servers->resting_until || signals_end_is_waiting())
		return NULL;
	void *library;
	AUTO(error_free)
	struct error *missing = library_open("libdebuginfod.so.1", "libdebuginfod1", &library);

	if (missing) {
		log_note("DEBUGINFOD_URLS is not used: %s. %s", missing->message, missing->remedy);
		servers->resting_until = UINT64_MAX;
		return NULL;
	}
	download = (struct download){ .title = title, .next_note = clock_now() + NS_PER_SECOND / 2 };
	int fd = fetch(library, id, wanted);

	if (fd == -ENOENT) {
		log_verbose("debuginfod: nothing for %s", title);
	} else if (fd < 0) {
		log_note("debuginfod: %s; some names may be missing", strerror(-fd));
		servers->resting_until = clock_now() + REST;
	}
	AUTO(elf_file_release) struct elf_file *file = elf_file_open(fd);

	return file && build_id_equal(&file->id, id) ? MOVE(file) : NULL;
}
