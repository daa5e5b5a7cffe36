#include "base/text_file.h"

#include "base/file.h"

struct error *text_file_read(int fd, const char *path, int limit_mib, struct strbuf *out)
{
	bool is_read = fd >= 0 && file_read_fd(fd, (size_t)limit_mib << 20, out);

	if (!is_read && errno == EFBIG)
		return error_remedy(error_new(EFBIG, "%s passes the limit of %d MiB", path, limit_mib),
				    "Check that it is the right file, and take out what is not needed.");
	if (!is_read)
		return error_system(errno, "cannot read %s", path);
	if (strlen(strbuf_text(out)) < out->length)
		return error_remedy(error_new(EINVAL, "%s is UTF-16 or binary", path), "Save it as UTF-8.");
	return NULL;
}
