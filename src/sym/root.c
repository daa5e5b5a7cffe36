#include "sym/root.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/locked.h"
#include "target/proc.h"

/* Searching /proc may take a fiftieth of the time, once a first allowance is spent. */
#define SEARCH_SHARE 50
#define SEARCH_ALLOWANCE NS_PER_SECOND

void roots_init(struct roots *roots)
{
	pthread_mutex_init(&roots->lock, NULL);
	roots->own = roots_of_process(roots, getpid());
}

void roots_free(struct roots *roots)
{
	root_release(roots->own);
	vec_free(&roots->held);
	pthread_mutex_destroy(&roots->lock);
}

static int open_proc(pid_t tid, const char *name, int flags)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", tid, name);
	return open(path, flags | O_CLOEXEC);
}

/* Leaves the root open in *fd. */
static pid_t find_live_thread(pid_t pid, int *fd)
{
	AUTO_STRVEC strvec threads = { 0 };

	*fd = open_proc(pid, "root", O_PATH);
	if (*fd >= 0)
		return pid;
	if (errno != ENOENT || !file_list(&threads, "/proc/%d/task", pid))
		return 0;
	vec_for_each(name, &threads) {
		pid_t tid = (pid_t)strtol(*name, NULL, 10);

		*fd = open_proc(tid, "root", O_PATH);
		if (*fd >= 0)
			return tid;
	}
	return 0;
}

pid_t live_thread_of(pid_t pid)
{
	AUTO_CLOSE int fd = -1;

	return find_live_thread(pid, &fd);
}

static bool identify(int fd, const char *path, struct statx *out)
{
	return !statx(fd, path, AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO | STATX_MNT_ID, out);
}

struct root *roots_of_process(struct roots *roots, pid_t pid)
{
	AUTO_CLOSE int fd = -1;
	pid_t tid = find_live_thread(pid, &fd);
	struct root *root = NULL;
	struct statx status;

	if (!tid || !identify(fd, "", &status))
		return NULL;
	LOCKED(&roots->lock);
	vec_for_each(held, &roots->held)
		if ((*held)->mount == status.stx_mnt_id && (*held)->inode == status.stx_ino)
			root = *held;
	if (!root) {
		root = NEW(struct root);
		*root = (struct root){ .fd = MOVE_FD(fd),
				       .namespace_fd = open_proc(tid, "ns/mnt", O_RDONLY),
				       .mount = status.stx_mnt_id,
				       .inode = status.stx_ino,
				       .roots = roots };
		vec_push(&roots->held, root);
	}
	root_hold(root);
	return root;
}

struct root *root_hold(struct root *root)
{
	if (root)
		__atomic_add_fetch(&root->references, 1, __ATOMIC_RELAXED);
	return root;
}

void root_release(struct root *root)
{
	if (!root)
		return;
	struct roots *roots = root->roots;

	pthread_mutex_lock(&roots->lock);
	bool is_last = !__atomic_sub_fetch(&root->references, 1, __ATOMIC_ACQ_REL);

	if (is_last)
		vec_remove_value(&roots->held, root);
	pthread_mutex_unlock(&roots->lock);
	if (!is_last)
		return;
	close_fd(&root->fd);
	close_fd(&root->namespace_fd);
	free(root);
}

bool root_is_own(const struct root *root)
{
	return !root || root == root->roots->own;
}

struct search {
	bool (*test)(const struct root *root, void *context);
	void *context;
	struct map tried;
	struct root *found;
};

static u64 *tries_of(struct search *search, u64 mount, u64 inode)
{
	return &map_insert(&search->tried, mount << 40 ^ inode)->number;
}

/* Takes the reference over. */
static void try_root(struct search *search, struct root *root)
{
	if (root && !search->found && !(*tries_of(search, root->mount, root->inode))++ &&
	    search->test(root, search->context))
		search->found = root;
	else
		root_release(root);
}

/* Nearly all processes share a few roots, and one call tells that. */
static bool may_have_new_root(struct search *search, int proc, pid_t pid)
{
	char path[32];
	struct statx status;

	snprintf(path, sizeof(path), "%d/root", pid);
	if (!identify(proc, path, &status))
		return errno == ENOENT; /* only its first thread may have gone */
	return !*tries_of(search, status.stx_mnt_id, status.stx_ino);
}

static void search_processes(struct roots *roots, struct search *search)
{
	AUTO_VEC id_list pids = { 0 };
	u64 start = clock_now(), next = __atomic_load_n(&roots->next_search, __ATOMIC_RELAXED);

	if (start + SEARCH_ALLOWANCE < next)
		return;
	AUTO_CLOSE int proc = open("/proc", O_PATH | O_CLOEXEC);

	proc_list_ids("/proc", &pids);
	vec_for_each(pid, &pids)
		if (!search->found && may_have_new_root(search, proc, *pid))
			try_root(search, roots_of_process(roots, *pid));
	next = MAX(next, start) + (clock_now() - start) * SEARCH_SHARE;
	__atomic_store_n(&roots->next_search, next, __ATOMIC_RELAXED);
}

struct root *roots_search(struct roots *roots, bool (*test)(const struct root *root, void *context),
			  void *context)
{
	struct search search = { .test = test, .context = context };
	AUTO_VEC VEC(struct root *) held = { 0 };

	pthread_mutex_lock(&roots->lock);
	vec_for_each(root, &roots->held)
		vec_push(&held, root_hold(*root));
	pthread_mutex_unlock(&roots->lock);
	vec_for_each(root, &held)
		try_root(&search, *root);
	if (!search.found)
		search_processes(roots, &search);
	map_free(&search.tried);
	return search.found;
}
