#include "store/history_reader.h"

#include <pthread.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "model/merge.h"
#include "store/load.h"

enum {
	NAMED_FAILURES = 3,
	MOST_THREADS = 4, /* each has a sum of its own */
	MINUTES_A_THREAD = 16,
	MINUTES_WITH_TASKS = 200,
};

struct reader {
	const struct history_query *query;
	struct coarsening coarsening;
	char *folder;
	int folder_fd;
	history_files files;
	struct history_cover cover;
};

static void reader_free(struct reader *reader)
{
	free(reader->folder);
	close_fd(&reader->folder_fd);
	vec_free(&reader->files);
	vec_free(&reader->cover.stretches);
}

static const char *remedy_for_folder(const struct reader *reader, int code)
{
	if (code == EACCES)
		return "Only the user that `tally serve` runs as, and root, may read it.";
	if (!reader->query->base && geteuid() && access(HISTORY_SYSTEM_BASE, F_OK) == 0)
		return "The machine's history is in " HISTORY_SYSTEM_BASE ": read it with sudo.";
	return "`tally serve` keeps one. If it was given a --base, give the same here.";
}

/* Only root can have made the machine's base, so whichever user the service runs as is trusted. */
static struct error *open_folder(struct reader *reader)
{
	AUTO_FREE char *base = reader->query->base ? mem_string(reader->query->base) : history_default_base();
	struct stat status;

	if (!base)
		return error_remedy(error_new(ENOENT, "$HOME is not set"), "Name the history with --base.");
	reader->folder = mem_format("%s/" HISTORY_FOLDER, base);
	reader->folder_fd = open(reader->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (reader->folder_fd < 0 || fstat(reader->folder_fd, &status) ||
	    !history_folder_list(reader->folder_fd, &reader->files)) {
		struct error *err = error_system(errno, "cannot read %s", reader->folder);

		return error_remedy(err, "%s", remedy_for_folder(reader, err->code));
	}
	if (reader->query->force || text_equal(base, HISTORY_SYSTEM_BASE))
		return NULL;
	return error_prefix(load_check_owner(status.st_uid), "cannot read %s", reader->folder);
}

/* Minutes are not cut to the millisecond, so a sliver of one does not count. */
static bool reaches_into(const struct history_file *file, struct time_window window)
{
	u64 from = MAX(file->start, window.since), to = MIN(history_file_end(file), window.until);

	return from <= to &&
	       to - from >= MIN(NS_PER_SECOND, MIN(file->duration, window.until - window.since) / 2);
}

/* A file of the window. */
struct minute {
	struct history_file file;
	struct error *failure;
};

/* A run of them, which one thread adds up. */
struct share {
	const struct reader *reader;
	struct minute *first, *end;
	struct profile *sum;
	pthread_t thread;
	bool has_thread;
};

static struct error *add_file(const struct reader *reader, const struct history_file *file,
			      struct profile *sum)
{
	AUTO_FREE char *name = history_file_name(file);
	AUTO_CLOSE int fd = file_open_in_root(reader->folder_fd, name);
	AUTO(profile_free) struct profile *profile = NULL;

	if (fd < 0)
		return error_system(errno, "cannot read %s/%s", reader->folder, name);
	TRY(error_prefix(load_pprof(fd, &profile), "cannot read %s/%s", reader->folder, name));
	coarsen(profile, reader->coarsening);
	profile_merge(sum, profile);
	return NULL;
}

static void *add_share(void *context)
{
	struct share *share = context;

	share->sum = profile_new();
	for (struct minute *minute = share->first; minute < share->end; minute++)
		minute->failure = add_file(share->reader, &minute->file, share->sum);
	return NULL;
}

static struct profile *add_up(const struct reader *reader, struct minute *minutes, size_t count)
{
	size_t threads = MIN(1 + count / MINUTES_A_THREAD, MIN((size_t)get_nprocs(), MOST_THREADS));
	struct share shares[MOST_THREADS] = { 0 };

	for (size_t i = 0; i < threads; i++) {
		shares[i] = (struct share){ .reader = reader,
					    .first = minutes + count * i / threads,
					    .end = minutes + count * (i + 1) / threads };
		shares[i].has_thread =
			i && pthread_create(&shares[i].thread, NULL, add_share, &shares[i]) == 0;
	}
	for (size_t i = 0; i < threads; i++) {
		if (shares[i].has_thread)
			pthread_join(shares[i].thread, NULL);
		else
			add_share(&shares[i]);
		if (i) {
			profile_shrink(shares[i].sum);
			profile_merge(shares[0].sum, shares[i].sum);
			profile_free(shares[i].sum);
		}
	}
	return shares[0].sum;
}

static int compare_starts(const void *a, const void *b)
{
	return COMPARE(((const struct history_file *)a)->start, ((const struct history_file *)b)->start);
}

/* NULL if no file reaches into the window. */
static struct profile *read_window(struct reader *reader)
{
	AUTO_VEC VEC(struct minute) minutes = { 0 };
	size_t failures = 0;

	vec_sort(&reader->files, compare_starts);
	vec_for_each(file, &reader->files)
		if (reaches_into(file, reader->query->window))
			vec_push(&minutes, (struct minute){ .file = *file });
	reader->coarsening = reader->query->coarsening;
	reader->coarsening.no_tasks &= !reader->query->may_want_tasks || minutes.count > MINUTES_WITH_TASKS;
	struct profile *sum = minutes.count ? add_up(reader, minutes.items, minutes.count) : NULL;

	vec_for_each(minute, &minutes) {
		if (!minute->failure)
			history_cover_add(&reader->cover, &minute->file);
		else if (minute->failure->code != ENOENT) /* The writer has removed it since it was listed. */
			log_at(++failures > NAMED_FAILURES ? LOG_VERBOSE : LOG_NOTE, "%s; it is left out",
			       minute->failure->message);
		error_free(minute->failure);
	}
	if (failures > NAMED_FAILURES)
		log_note("%zu files cannot be read in all; -v names them", failures);
	return sum;
}

static struct error *explain_nothing(const struct reader *reader)
{
	const history_files *files = &reader->files;

	if (!files->count)
		return error_remedy(error_new(ENODATA, "%s holds no profile yet", reader->folder),
				    "`tally serve` writes one as each minute ends.");
	AUTO_FREE char *asked = time_window_text(reader->query->window);
	AUTO_FREE char *held = time_window_text(
		(struct time_window){ files->items[0].start, history_file_end(&vec_last(files)) });

	return error_remedy(error_new(ENODATA, "%s holds nothing from %s", reader->folder, asked),
			    "It runs from %s. A minute is written as it ends.", held);
}

struct error *history_read(const struct history_query *query, struct history_sum *out)
{
	AUTO_VALUE(reader_free) struct reader reader = { .query = query, .folder_fd = -1 };

	TRY(open_folder(&reader));
	AUTO(profile_free) struct profile *sum = read_window(&reader);

	if (!reader.cover.stretches.count)
		return explain_nothing(&reader);
	AUTO_FREE char *covered = history_cover_text(&reader.cover);
	AUTO_FREE char *gaps = history_cover_gaps(&reader.cover, query->window);

	profile_set_fact(sum, COVERED_FACT, covered);
	if (gaps)
		profile_set_fact(sum, GAPS_FACT, gaps);
	profile_shrink(sum);
	*out = (struct history_sum){ MOVE(sum), history_cover_span(&reader.cover),
				     mem_format("the history of %s%s", covered, gaps ? " with gaps" : "") };
	return NULL;
}

void history_sum_free(struct history_sum *sum)
{
	profile_free(sum->profile);
	free(sum->title);
}
