#include "event/table_files.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "base/text_file.h"
#include "event/cpu_id.h"

#define VARIABLE "TALLY_PMU_EVENTS"
#define SEPARATORS ",;\t"
#define FILE_LIMIT_MIB 64

/* Each is one string, so that it costs a command nothing until it is read. */
static const struct {
	const char *name, *json;
} built_in[] = {
#include "pmu_tables.inc"
};

static const struct {
	const char *cpu_id, *tables;
} models[] = {
#include "pmu_models.inc"
};

/* The columns of mapfile.csv. perf's has the first four. */
enum {
	COLUMN_CPU_ID,
	COLUMN_PATH = 2,
	COLUMN_TYPE,
	COLUMN_CORE_ROLE = 6,
	COLUMNS
};

struct error *table_files_add_built_in(struct tables *tables, const char *name, const char *pmu)
{
	for (size_t i = 0; i < ARRAY_SIZE(built_in); i++)
		if (text_equal(built_in[i].name, name))
			return tables_add(tables, mem_string(built_in[i].json),
					  (struct table_origin){ .topic = name, .pmu = pmu });
	return error_new(ENOENT, "the table %s is not compiled in", name);
}

static struct error *add_model(struct tables *tables, const char *cpu_id)
{
	AUTO_STRVEC strvec names = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(models) && !names.count; i++)
		if (cpu_id_matches(cpu_id, models[i].cpu_id))
			strvec_split(&names, models[i].tables, " ");
	vec_for_each(each, &names) {
		char *pmu = *each;
		const char *name = strsep(&pmu, "@");

		TRY(table_files_add_built_in(tables, name, pmu));
	}
	TRY(table_files_add_built_in(tables, "common/hardware", NULL));
	return table_files_add_built_in(tables, "common/software", NULL);
}

/* The text of a file as an editor may have saved it. */
static struct error *read_text(const char *path, char **out)
{
	AUTO_CLOSE int fd = file_open_regular(path);
	AUTO_STRBUF struct strbuf text = { 0 };
	struct stat status;

	if (fd >= 0 && fstat(fd, &status) == 0 && status.st_size < FILE_LIMIT_MIB << 20)
		strbuf_grow(&text, status.st_size + 1);
	TRY(text_file_read(fd, path, FILE_LIMIT_MIB, &text));
	if (text_after(strbuf_text(&text), BYTE_ORDER_MARK))
		memset(text.text, ' ', 3);
	*out = strbuf_take(&text);
	return NULL;
}

static bool is_json(const char *name)
{
	return strlen(name) > strlen(".json") &&
	       strcasecmp(name + strlen(name) - strlen(".json"), ".json") == 0;
}

/* The topic of its events is the file's name, as in perf. */
static struct error *add_file(struct tables *tables, const char *path, struct table_origin origin)
{
	AUTO_FREE char *topic = mem_string_n(basename(path), strcspn(basename(path), "."));
	char *json = NULL;

	for (char *at = topic; (at = strpbrk(at, "-_"));)
		*at = ' ';
	origin.topic = topic;
	TRY(read_text(path, &json));
	log_verbose("reading the table %s", path);
	return error_prefix(tables_add(tables, json, origin), "%s", path);
}

static struct error *add_folder(struct tables *tables, const char *folder, struct table_origin origin)
{
	AUTO_STRVEC strvec names = { 0 };

	if (!file_list(&names, "%s", folder))
		return error_system(errno, "cannot read %s", folder);
	vec_for_each(name, &names) {
		AUTO_FREE char *path = mem_format("%s/%s", folder, *name);

		if (is_json(*name))
			TRY(add_file(tables, path, origin));
	}
	return NULL;
}

/* People keep only the files that they need, so one that is missing is no fault. */
static struct error *add_perfmon_row(struct tables *tables, const char *root, char *const *columns)
{
	const char *type = columns[COLUMN_TYPE], *role = columns[COLUMN_CORE_ROLE],
		   *file = columns[COLUMN_PATH];
	const char *name = basename(file);
	AUTO_FREE char *path = NULL;
	struct table_origin origin = { 0 };

	if (text_equal(type, "metrics"))
		path = mem_format("%s/%.*sperf/%.*s_perf.json", root, (int)(name - file), file,
				  (int)strcspn(name, "."), name);
	else if (strstr(type, "core") && !text_equal(type, "offcore"))
		path = mem_format("%s/%s", root, file);
	if (*role)
		origin.pmu = text_equal(role, "Core")	? "cpu_core"
			     : text_equal(role, "Atom") ? "cpu_atom"
							: "cpu_lowpower";
	return path ? error_unless(add_file(tables, path, origin), ENOENT) : NULL;
}

static struct error *add_perf_row(struct tables *tables, const char *root, const char *model)
{
	AUTO_FREE char *folder = mem_format("%s/%s", root, model);

	TRY(add_folder(tables, root, (struct table_origin){ .is_standard = true }));
	return add_folder(tables, folder, (struct table_origin){ 0 });
}

/* Takes a field of a row, which a spreadsheet may have quoted. */
static char *take_field(char **row)
{
	char *quote = *row ? *row + strspn(*row, " ") : NULL;

	if (quote && *quote == '"' && strchr(quote + 1, '"')) {
		*row = quote + 1;
		char *field = strsep(row, "\"");

		strsep(row, SEPARATORS);
		return field;
	}
	return *row ? text_trim(strsep(row, SEPARATORS)) : "";
}

/* In perf's map the first row that matches names a folder. In perfmon's, each that matches names a file. */
static struct error *add_mapped(struct tables *tables, const char *root, const char *map, const char *cpu_id)
{
	AUTO_FREE char *text = NULL;

	TRY(read_text(map, &text));
	for (char *rest = text, *row; (row = strsep(&rest, "\r\n"));) {
		char *columns[COLUMNS];

		for (size_t i = 0; i < COLUMNS; i++)
			columns[i] = take_field(&row);
		if (!*columns[COLUMN_PATH] || !cpu_id_matches(cpu_id, columns[COLUMN_CPU_ID]))
			continue;
		if (!is_json(columns[COLUMN_PATH]))
			return add_perf_row(tables, root, columns[COLUMN_PATH]);
		TRY(add_perfmon_row(tables, root, columns));
	}
	return NULL;
}

static struct error *add_vendor(struct tables *tables, const char *path, const char *cpu_id)
{
	const char *arch = cpu_id_is_arm(cpu_id) ? "arm64" : "x86";
	const char *const layouts[] = { "%s", "%s/%s", "%s/arch/%s" };

	if (is_json(path))
		return add_file(tables, path, (struct table_origin){ 0 });
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++) {
		AUTO_FREE char *root = mem_format(layouts[i], path, arch);
		AUTO_FREE char *map = mem_format("%s/mapfile.csv", root);

		if (access(map, F_OK) == 0)
			return add_mapped(tables, root, map, cpu_id);
	}
	return add_folder(tables, path, (struct table_origin){ 0 });
}

struct error *table_files_load(struct tables *tables, const char *cpu_id)
{
	const char *vendor = getenv(VARIABLE);
	struct error *err = NULL;

	if (vendor && *vendor) {
		err = error_prefix(add_vendor(tables, vendor, cpu_id), VARIABLE);
		if (!err && !tables->events.count && !tables->metrics.count)
			log_note(VARIABLE ": %s has no %smetrics for this CPU, %s", vendor,
				 tables->only_metrics ? "" : "events or ", cpu_id);
	}
	err = err ?: add_model(tables, cpu_id);
	tables_sort(tables);
	return err;
}
