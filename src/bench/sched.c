/* The scheduler benchmarks: two tasks that take turns over pipes, and groups of tasks that all send to each
 * other. */
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "bench/bench.h"
#include "bench/crew.h"
#include "target/cgroup.h"

enum {
	DEFAULT_TURNS = 1000000,
	DEFAULT_MESSAGES = 100,
	DEFAULT_GROUPS = 10,
	GROUP_SIZE = 20, /* senders, and as many receivers */
	MESSAGE_BYTES = 100,
};

struct channel {
	int ends[2]; /* to read from, and to write to */
};

typedef VEC(struct channel) channel_list;

struct player {
	int turns;
	bool starts;
	int from, to;
	int cgroup_fd; /* of the file that moves it, or -1 */
};

struct messenger {
	int messages;			/* from each sender to each receiver */
	const struct channel *channels; /* a sender's whole group, or a receiver's own */
};

static struct error *open_channels(channel_list *channels, size_t count, bool pipes)
{
	struct rlimit files;

	getrlimit(RLIMIT_NOFILE, &files);
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
	while (channels->count < count) {
		struct channel channel;

		if (pipes ? pipe2(channel.ends, O_CLOEXEC)
			  : socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channel.ends))
			return error_remedy(error_system(errno, "cannot open %zu descriptors", 2 * count),
					    "Ask for fewer groups.");
		vec_push(channels, channel);
	}
	return NULL;
}

static void close_channels(channel_list *channels)
{
	vec_for_each(channel, channels) {
		close(channel->ends[0]);
		close(channel->ends[1]);
	}
	vec_free(channels);
}

/* One call and nothing around it, since that is what is timed. A message this small is never split. */
static bool send_message(int fd, const void *message, size_t size)
{
	return write(fd, message, size) == (ssize_t)size;
}

static bool receive(int fd, size_t size)
{
	char message[MESSAGE_BYTES];

	for (ssize_t got; size; size -= got)
		if ((got = read(fd, message, size)) <= 0)
			return false;
	return true;
}

/* The other side would wait for ever, so one that cannot move still plays, and fails afterwards. */
static int take_turns(void *argument)
{
	const struct player *player = argument;
	int failure = player->cgroup_fd >= 0 && write(player->cgroup_fd, "0", 1) < 0 ? errno : 0;

	for (int turn = 0; turn < player->turns; turn++)
		if ((!player->starts && !receive(player->from, sizeof(turn))) ||
		    !send_message(player->to, &turn, sizeof(turn)) ||
		    (player->starts && !receive(player->from, sizeof(turn))))
			return errno;
	return failure;
}

static struct error *open_cgroups(const struct bench_settings *settings, int *first_fd, int *second_fd)
{
	AUTO(cgroup_tree_close) struct cgroup_tree *tree = NULL;
	AUTO_STRVEC strvec names = { 0 };
	struct cgroup *cgroup;

	strvec_split(&names, settings->cgroups, ",");
	if (names.count != 2)
		return error_new(EINVAL, "-G takes two cgroups, as in SEND,RECV");
	TRY(cgroup_tree_open(&tree));
	vec_for_each(name, &names) {
		TRY(cgroup_tree_find_path(tree, *name, &cgroup));
		AUTO_CLOSE int folder = cgroup_open(tree, cgroup);
		const char *file = !settings->use_threads ? "cgroup.procs"
				   : tree->v1		  ? "tasks"
							  : "cgroup.threads";
		int *fd = name == names.items ? first_fd : second_fd;

		*fd = openat(folder, file, O_WRONLY | O_CLOEXEC);
		if (*fd < 0)
			return error_system(errno, "cannot move tasks to the cgroup %s", *name);
	}
	return NULL;
}

/* Takes `err` from the adding of the crew's members. */
static struct error *time_crew(struct crew *crew, struct error *err, double *seconds)
{
	u64 start = err ? 0 : crew_release(crew);

	err = error_first(err, crew_finish(crew));
	*seconds = (double)(clock_now() - start) / NS_PER_SECOND;
	return err;
}

struct error *bench_sched_pipe(const struct bench_settings *settings)
{
	AUTO_VALUE(close_channels) channel_list pipes = { 0 };
	AUTO_CLOSE int first_cgroup = -1;
	AUTO_CLOSE int second_cgroup = -1;
	struct crew crew = { .processes = !settings->use_threads };
	int turns = settings->loops ?: DEFAULT_TURNS;
	double seconds;

	if (settings->cgroups)
		TRY(open_cgroups(settings, &first_cgroup, &second_cgroup));
	TRY(open_channels(&pipes, 2, true));
	struct player first = { turns, true, pipes.items[0].ends[0], pipes.items[1].ends[1], first_cgroup };
	struct player second = { turns, false, pipes.items[1].ends[0], pipes.items[0].ends[1],
				 second_cgroup };

	TRY(time_crew(&crew, crew_add(&crew, take_turns, &first) ?: crew_add(&crew, take_turns, &second),
		      &seconds));
	if (settings->format == BENCH_FORMAT_SIMPLE)
		printf("%.3f\n", seconds);
	else
		printf("# Executed %d pipe operations between two %s\n\n %14s: %.3f [sec]\n\n %14f "
		       "usecs/op\n %14.0f ops/sec\n",
		       turns, settings->use_threads ? "threads" : "processes", "Total time", seconds,
		       seconds * 1e6 / turns, turns / seconds);
	return NULL;
}

static int send_messages(void *argument)
{
	const struct messenger *sender = argument;
	const char message[MESSAGE_BYTES] = "";

	for (int i = 0; i < sender->messages; i++)
		for (int receiver = 0; receiver < GROUP_SIZE; receiver++)
			if (!send_message(sender->channels[receiver].ends[1], message, sizeof(message)))
				return errno;
	return 0;
}

static int receive_messages(void *argument)
{
	const struct messenger *receiver = argument;

	for (long i = 0; i < (long)receiver->messages * GROUP_SIZE; i++)
		if (!receive(receiver->channels->ends[0], MESSAGE_BYTES))
			return errno;
	return 0;
}

struct error *bench_sched_messaging(const struct bench_settings *settings)
{
	size_t groups = settings->groups ?: DEFAULT_GROUPS, receivers = groups * GROUP_SIZE;
	const char *tasks = settings->use_threads ? "threads" : "processes";
	AUTO_VALUE(close_channels) channel_list channels = { 0 };
	struct crew crew = { .processes = !settings->use_threads };
	struct error *err = NULL;
	double seconds;

	TRY(open_channels(&channels, receivers, settings->use_pipes));
	AUTO_FREE struct messenger *messengers = NEW_ARRAY(struct messenger, receivers);

	for (size_t i = 0; i < receivers; i++)
		messengers[i] = (struct messenger){ settings->loops ?: DEFAULT_MESSAGES, &channels.items[i] };
	for (size_t i = 0; i < receivers && !err; i++)
		err = crew_add(&crew, receive_messages, &messengers[i])
			      ?: crew_add(&crew, send_messages, &messengers[i - i % GROUP_SIZE]);
	TRY(time_crew(&crew, err, &seconds));
	if (settings->format == BENCH_FORMAT_SIMPLE)
		printf("%.3f\n", seconds);
	else
		printf("# %d sender and receiver %s per group\n# %zu groups == %zu %s run\n\n %14s: %.3f "
		       "[sec]\n",
		       GROUP_SIZE, tasks, groups, 2 * receivers, tasks, "Total time", seconds);
	return NULL;
}
