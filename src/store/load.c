#include "store/load.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "store/pprof.h"

enum {
	MAGIC_BYTES = 8,
	MAX_PPROF_BYTES = 1 << 30,
};

const char *load_default_path(void)
{
	return access(DEFAULT_RECORDING, F_OK) != 0 && access("perf.data", F_OK) == 0 ? "perf.data"
										      : DEFAULT_RECORDING;
}

static struct error *refuse_perf_data(void)
{
	return error_remedy(error_new(ENOTSUP, "it is in perf.data format, which tally cannot read yet"),
			    "Use `perf report`, or record again with `tally record`.");
}

static bool is_perf_data(const char *magic)
{
	return text_after(magic, "PERFILE2") || text_after(magic, "2ELIFREP") ||
	       text_after(magic, "PERFFILE");
}

/* Reads no further than the magic number, which decides how the rest is read. */
static struct error *read_magic(int fd, struct strbuf *out)
{
	while (out->length < MAGIC_BYTES) {
		char bytes[MAGIC_BYTES];
		ssize_t size = TEMP_FAILURE_RETRY(read(fd, bytes, MAGIC_BYTES - out->length));

		if (size < 0)
			return error_new(errno, "%s", strerror(errno));
		if (!size)
			break;
		strbuf_add_bytes(out, bytes, size);
	}
	return out->length ? NULL : error_new(ENODATA, "it is empty");
}

static struct error *load_fd(int fd, struct profile **out)
{
	AUTO_STRBUF struct strbuf bytes = { 0 };

	TRY(read_magic(fd, &bytes));
	if (is_perf_data(strbuf_text(&bytes)))
		return refuse_perf_data();
	TRY(pprof_check_start(bytes.text, bytes.length));
	if (file_read_fd(fd, MAX_PPROF_BYTES, &bytes))
		return pprof_decode(bytes.text, bytes.length, out);
	if (errno == EFBIG)
		return error_new(EFBIG, "it passes the limit of %d MiB for a pprof file",
				 MAX_PPROF_BYTES >> 20);
	return error_new(errno, "%s", strerror(errno));
}

static struct error *load_path(const char *path, bool force, struct profile **out)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) != 0) {
		struct error *err = error_new(errno, "%s", strerror(errno));

		return err->code == ENOENT
			       ? error_remedy(err, "Make a recording with `tally record`, or name another.")
			       : err;
	}
	if (!force && status.st_uid && status.st_uid != geteuid())
		return error_remedy(error_new(EPERM, "it belongs to neither you nor root"),
				    "Use -f to read it all the same.");
	if (S_ISDIR(status.st_mode) && faccessat(fd, "data", F_OK, 0) == 0)
		return refuse_perf_data();
	return load_fd(fd, out);
}

struct error *load_profile(const char *path, bool force, struct profile **out)
{
	if (text_equal(path, "-"))
		return error_prefix(load_fd(STDIN_FILENO, out), "cannot read standard input");
	return error_prefix(load_path(path, force, out), "cannot read %s", path);
}
