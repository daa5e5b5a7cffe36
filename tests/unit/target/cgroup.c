/* On real cgroups, below one of this test's own: a chain that is longer than PATH_MAX, with a leaf beside
 * each link. */
#include "target/cgroup.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "tests/unit/unit.h"

enum {
	DEPTH = 30,
	NAME_LENGTH = 200
};

struct chain {
	struct cgroup_tree *tree;
	char name[NAME_LENGTH + 1];
	int fds[DEPTH + 1]; /* the first is the mount's */
	int depth;
};

static int make_chain(void **state)
{
	struct chain *chain = *state = NEW(struct chain);

	error_free(cgroup_tree_open(&chain->tree));
	snprintf(chain->name, sizeof(chain->name), "tally-test-%0*d", NAME_LENGTH - 11, getpid());
	chain->fds[0] = chain->tree ? chain->tree->source.fd : -1;
	for (int *fd = chain->fds; chain->depth < DEPTH && !mkdirat(*fd, chain->name, 0755); fd++) {
		fd[1] = openat(*fd, chain->name, O_RDONLY);
		mkdirat(fd[1], ".leaf", 0755);
		chain->depth++;
	}
	return 0;
}

static int remove_chain(void **state)
{
	AUTO_FREE struct chain *chain = *state;

	for (int level = chain->depth; level; level--) {
		unlinkat(chain->fds[level], ".leaf", AT_REMOVEDIR);
		close(chain->fds[level]);
		unlinkat(chain->fds[level - 1], chain->name, AT_REMOVEDIR);
	}
	cgroup_tree_close(chain->tree);
	return 0;
}

static struct chain *need_chain(void **state)
{
	struct chain *chain = *state;

	if (chain->depth < DEPTH) {
		print_message("needs permission to make cgroups\n");
		skip();
	}
	return chain;
}

static u64 leaf_id(const struct chain *chain, int level)
{
	struct stat status;

	assert_int_equal(fstatat(chain->fds[level], ".leaf", &status, 0), 0);
	return status.st_ino;
}

static void a_scan_finds_every_level(void **state)
{
	struct chain *chain = need_chain(state);

	assert_ok(cgroup_tree_scan(chain->tree));
	for (int level = 1; level <= DEPTH; level++) {
		struct cgroup *leaf = map_get(&chain->tree->by_id, leaf_id(chain, level)), *named;
		AUTO_CLOSE int fd = cgroup_open(chain->tree, leaf);
		AUTO_FREE char *whole_path = mem_format("%s/%s/", chain->tree->mount, leaf->path);

		assert_true(fd >= 0);
		assert_int_equal(strlen(leaf->path), (size_t)level * (NAME_LENGTH + 1) + strlen(".leaf"));
		assert_ok(cgroup_tree_find_path(chain->tree, whole_path, &named));
		assert_ptr_equal(named, leaf);
	}
}

static void an_id_leads_to_its_cgroup_while_that_lives(void **state)
{
	struct chain *chain = need_chain(state);
	u64 removed = leaf_id(chain, 3);
	struct cgroup *leaf = cgroup_tree_find_id(chain->tree, leaf_id(chain, 2));

	assert_string_equal(leaf->parent->name, chain->name);
	assert_int_equal(unlinkat(chain->fds[3], ".leaf", AT_REMOVEDIR), 0);
	assert_null(cgroup_tree_find_id(chain->tree, removed));
	assert_non_null(cgroup_tree_find_id(chain->tree, leaf_id(chain, DEPTH)));

	assert_int_equal(unlinkat(chain->fds[2], ".leaf", AT_REMOVEDIR), 0);
	assert_int_equal(mkdirat(chain->fds[2], ".leaf", 0755), 0);
	assert_int_equal(cgroup_open(chain->tree, leaf), -1);
	assert_fails(cgroup_tree_find_path(chain->tree, "..", &leaf), "there is no cgroup");
	assert_fails(cgroup_tree_find_path(chain->tree, "cgroup.procs", &leaf), "there is no cgroup");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(a_scan_finds_every_level, make_chain, remove_chain),
		cmocka_unit_test_setup_teardown(an_id_leads_to_its_cgroup_while_that_lives, make_chain,
						remove_chain),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
