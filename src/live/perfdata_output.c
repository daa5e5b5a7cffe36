#include "live/perfdata_output.h"

#include <fcntl.h>

#include "base/text.h"

static struct error *take_standard_output(struct perfdata_destination *to)
{
	if (isatty(STDOUT_FILENO))
		return error_remedy(error_new(EINVAL, "-o - would write binary data to the terminal"),
				    "Pipe it into a reader, as in `| tally script -i -`.");
	to->name = "standard output";
	to->is_pipe = true;
	to->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	if (to->fd < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
		return error_system(errno, "cannot write standard output");
	return NULL;
}

struct error *perfdata_output_open(struct perfdata_output *output, const char *path)
{
	output->to = (struct perfdata_destination){ .fd = -1, .name = path };
	if (text_equal(path, "-"))
		return take_standard_output(&output->to);
	TRY(record_file_open(&output->file, path));
	output->to.fd = MOVE_FD(output->file.in_place_fd);
	output->to.is_pipe = output->to.fd >= 0 && lseek(output->to.fd, 0, SEEK_CUR) < 0;
	return NULL;
}

struct error *perfdata_output_create(struct perfdata_output *output)
{
	return output->to.fd < 0 ? record_file_create(&output->file, &output->to.fd) : NULL;
}

void perfdata_output_undo(struct perfdata_output *output)
{
	const struct record_file *file = &output->file;

	if (file->real_path && file->written &&
	    (!file->has_moved_earlier || rename(file->old_path, file->real_path)))
		unlink(file->real_path);
}

void perfdata_output_close(struct perfdata_output *output)
{
	if (output->to.name)
		close_fd(&output->to.fd);
	record_file_close(&output->file);
}
