#include "cli/filter_options.h"

#include "base/cpuset.h"
#include "base/file.h"
#include "base/text.h"
#include "base/text_file.h"

enum {
	MAX_LIST_MIB = 16
};

struct error *filter_parse_limit(void *field, const char *value, bool negated)
{
	double *limit = field;
	char *end = NULL;

	*limit = negated ? 0 : strtod(value, &end);
	if (!negated && (end == value || *end || !(*limit >= 0 && *limit <= 100)))
		return error_new(EINVAL, "'%s' is not a number from 0 to 100", value);
	return NULL;
}

static struct error *read_names(const char *path, strvec *names)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	AUTO_STRBUF struct strbuf text = { 0 };
	AUTO_STRVEC strvec lines = { 0 };

	TRY(text_file_read(fd, path, MAX_LIST_MIB, &text));
	strvec_split(&lines, text_after(strbuf_text(&text), BYTE_ORDER_MARK) ?: strbuf_text(&text), "\r\n");
	vec_for_each(line, &lines)
		if (*text_trim(*line))
			vec_push(names, mem_string(text_trim(*line)));
	return NULL;
}

/* An item "file://PATH" stands for that file's lines. */
struct error *filter_parse_names(void *field, const char *value, bool negated)
{
	AUTO_STRVEC strvec items = { 0 };
	strvec *names = field;

	if (negated) {
		strvec_free(names);
		return NULL;
	}
	strvec_split(&items, value, ",");
	vec_for_each(item, &items) {
		if (text_after(*item, "file://"))
			TRY(read_names(text_after(*item, "file://"), names));
		else
			vec_push(names, mem_string(*item));
	}
	return names->count ? NULL : error_new(EINVAL, "the list is empty");
}

static struct error *parse_ids(void *field, const char *value, bool negated)
{
	u64 id;

	TRY(filter_parse_names(field, value, negated));
	vec_for_each(item, (strvec *)field)
		if (!text_to_u64(*item, &id))
			return error_new(EINVAL, "'%s' is not a number", *item);
	return NULL;
}

struct error *filter_parse_cpus(void *field, const char *value, bool negated)
{
	struct cpuset cpus = { 0 };

	strvec_free(field);
	if (!negated)
		TRY(cpuset_parse(value, &cpus));
	cpuset_for_each(cpu, &cpus)
		vec_push((strvec *)field, mem_format("%d", cpu));
	return negated || ((strvec *)field)->count ? NULL : error_new(EINVAL, "the list is empty");
}

#define OPTION_SETTINGS struct filter
const struct option filter_task_rows[] = {
	OPT_CALLBACK(0, "pid", pids, "PID,...", parse_ids, "only these processes"),
	OPT_CALLBACK(0, "tid", tids, "TID,...", parse_ids, "only these threads"),
	OPT_CALLBACK(0, "cgroup", cgroups, "PATH,...", filter_parse_names,
		     "only these cgroups and those below them"),
	OPT_CALLBACK(0, "container", containers, "NAME,...", filter_parse_names, "only these containers"),
	OPT_END,
};

const struct option filter_option_rows[] = {
	OPT_CALLBACK('d', "dsos", files, "NAME,...", filter_parse_names, "only these shared objects"),
	OPT_CALLBACK('S', "symbols", symbols, "NAME,...", filter_parse_names, "only these functions"),
	OPT_ROWS(filter_task_rows),
	OPT_END,
};
