#include "live/prog_survey.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/text.h"
#include "sym/demangle.h"
#include "sym/dso.h"
#include "target/cgroup.h"
#include "target/prog_hooks.h"
#include "target/prog_tail_calls.h"
#include "target/target.h"

#define LONGEST_AGE (10 * NS_PER_SECOND)

/* Which of the slow searches the programs call for. */
struct searches {
	bool cgroups, interfaces;
};

/* Takes `text`. */
static void add_once(strvec *list, char *text)
{
	if (strvec_has(list, text))
		free(text);
	else
		vec_push(list, text);
}

static void free_facts(struct prog_facts *facts)
{
	free(facts->tag);
	strvec_free(&facts->hooks);
	strvec_free(&facts->holders);
	strvec_free(&facts->containers);
	free(facts);
}

static struct searches add_programs(struct prog_survey *survey, const struct counts *counts)
{
	struct searches searches = { 0 };

	vec_for_each(row, &counts->rows) {
		u32 id = (*row)->owner.prog_id;
		AUTO_PROG struct prog prog = { 0 };
		struct prog_facts *facts = NEW(struct prog_facts);

		map_put(&survey->facts, id, facts);
		if (!prog_describe(id, &prog))
			continue;
		facts->tag = mem_string(prog.tag);
		searches.interfaces |= prog.type == BPF_PROG_TYPE_XDP || prog.type == BPF_PROG_TYPE_SCHED_CLS;
		searches.cgroups |= text_after(prog_type_name(prog.type), "cgroup") ||
				    prog.type == BPF_PROG_TYPE_SOCK_OPS || prog.type == BPF_PROG_TYPE_LSM;
	}
	return searches;
}

static void add_container(struct prog_facts *facts, struct cgroup_tree *tree, pid_t pid)
{
	AUTO_FREE char *path = tree ? cgroup_mount_path_of_task(&tree->source, pid) : NULL;
	struct cgroup *cgroup = NULL;

	if (path && *path)
		error_free(cgroup_tree_find_path(tree, path, &cgroup));
	const struct container *container = cgroup ? cgroup_enclosing_container(tree, cgroup) : NULL;

	if (container)
		add_once(&facts->containers, container_title(container));
}

static void add_holders(struct prog_survey *survey, const prog_holders *holders)
{
	AUTO(cgroup_tree_close) struct cgroup_tree *tree = NULL;

	error_free(cgroup_tree_open(&tree));
	vec_for_each(holder, holders) {
		struct prog_facts *facts = map_get(&survey->facts, holder->prog_id);
		AUTO_FREE char *comm = facts && holder->pid ? thread_comm(holder->pid) : NULL;

		if (facts && holder->pin)
			add_once(&facts->holders, mem_string(holder->pin));
		if (comm) {
			add_once(&facts->holders, mem_format("%s(%d)", comm, holder->pid));
			add_container(facts, tree, holder->pid);
		}
	}
}

/* Through a mapping of tally's own, since the path may mean something only to the process that gave it. */
static struct dso *open_probed_file(struct dsos *dsos, const struct prog_hook *hook)
{
	AUTO_CLOSE int fd = prog_hook_open_file(hook);
	struct stat status;
	void *page = fstat(fd, &status) ? MAP_FAILED : mmap(NULL, 1, PROT_NONE, MAP_PRIVATE, fd, 0);

	if (page == MAP_FAILED)
		return NULL;
	AUTO_FREE char *path = mem_format("%s%s", hook->path[0] == '/' ? "" : "/", hook->path);
	struct dso *file = dsos_open(dsos, &(struct dso_mapping){ .pid = getpid(),
								  .start = (u64)page,
								  .end = (u64)page + getpagesize(),
								  .path = path,
								  .device = status.st_dev,
								  .inode = status.st_ino });

	munmap(page, 1);
	return file;
}

static char *describe_uprobe(const struct prog_hook *hook)
{
	AUTO(dsos_free) struct dsos *dsos = dsos_new(&(struct dsos_options){ 0 });
	AUTO_INTERN struct intern strings = { 0 };
	AUTO(dso_release) struct dso *file = open_probed_file(dsos, hook);
	struct place place = { .offset = hook->offset };

	if (file)
		dso_name(file, &place, 1, &strings);
	if (!place.name)
		return mem_format("%s+%#llx", hook->text, hook->offset);
	AUTO_FREE char *readable = demangle(place.name);

	if (place.start == hook->offset)
		return mem_format("%s:%s", hook->text, readable ?: place.name);
	return mem_format("%s:%s+%#llx", hook->text, readable ?: place.name, hook->offset - place.start);
}

static void add_hooks(struct prog_survey *survey, const prog_holders *holders, struct searches searches)
{
	AUTO_VALUE(prog_tail_calls_free) struct prog_tail_calls tail_calls = { 0 };
	AUTO_PROG_HOOKS prog_hooks hooks = { 0 };

	prog_hooks_of_events_and_links(holders, &hooks);
	if (searches.cgroups)
		prog_hooks_of_cgroups(&hooks);
	if (searches.interfaces)
		prog_hooks_of_interfaces(&hooks);
	prog_tail_calls_scan(&tail_calls);
	map_for_each(callee, &tail_calls.callees)
		prog_hooks_add(&hooks, callee->key, HOOK_OTHER, "tail_call:map %llu", callee->number);
	vec_for_each(hook, &hooks) {
		struct prog_facts *facts = map_get(&survey->facts, hook->prog_id);

		if (facts)
			add_once(&facts->hooks, hook->path ? describe_uprobe(hook) : mem_string(hook->text));
	}
}

static bool is_current(const struct prog_survey *survey, const struct counts *counts)
{
	vec_for_each(row, &counts->rows)
		if (!(*row)->gone && !map_find(&survey->facts, (*row)->owner.prog_id))
			return false;
	return survey->made_at && clock_now() - survey->made_at < LONGEST_AGE;
}

void prog_survey_update(struct prog_survey *survey, const struct counts *counts)
{
	AUTO_PROG_HOLDERS prog_holders holders = { 0 };

	if (is_current(survey, counts))
		return;
	prog_survey_free(survey);
	struct searches searches = add_programs(survey, counts);

	prog_holders_of_processes(NULL, &holders);
	prog_holders_of_all_pins(&holders);
	add_holders(survey, &holders);
	add_hooks(survey, &holders, searches);
	survey->made_at = clock_now();
}

const struct prog_facts *prog_survey_facts(const struct prog_survey *survey, u32 prog_id)
{
	static const struct prog_facts none;

	return map_get(&survey->facts, prog_id) ?: &none;
}

void prog_survey_free(struct prog_survey *survey)
{
	map_for_each(entry, &survey->facts)
		free_facts(entry->pointer);
	map_free(&survey->facts);
}
