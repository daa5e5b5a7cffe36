#include "bench/crew.h"

#include <semaphore.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/cpuset.h"

enum {
	STACK_BYTES = 128 << 10
};

/* In memory that processes share. */
struct crew_gate {
	sem_t ready, go;
	bool released;
};

struct crew_member {
	struct crew_gate *gate;
	crew_work *work;
	void *argument;
	pthread_t thread;
	pid_t pid;
	int failure;
};

static struct cpuset allowed_cpus(void)
{
	struct cpuset cpus = { 0 };

	sched_getaffinity(0, sizeof(cpus), (cpu_set_t *)&cpus);
	return cpus;
}

int crew_cpus(void)
{
	struct cpuset cpus = allowed_cpus();

	return MAX(cpuset_count(&cpus), 1);
}

static void *run_member(void *context)
{
	struct crew_member *member = context;

	sem_post(&member->gate->ready);
	while (sem_wait(&member->gate->go))
		;
	member->failure = member->gate->released ? member->work(member->argument) : 0;
	return NULL;
}

static int start_process(struct crew_member *member)
{
	member->pid = fork();
	if (member->pid)
		return member->pid < 0 ? errno : 0;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	run_member(member);
	_exit(member->failure);
}

static int start_thread(const struct crew *crew, struct crew_member *member)
{
	struct cpuset allowed = allowed_cpus(), one = { 0 };
	pthread_attr_t attributes;
	int cpu = -1;

	for (size_t skipped = 0; skipped <= crew->members.count % crew_cpus(); skipped++)
		cpu = cpuset_next(&allowed, cpu);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	if (crew->pinned && cpu >= 0) {
		cpuset_add(&one, cpu);
		pthread_attr_setaffinity_np(&attributes, sizeof(one), (cpu_set_t *)&one);
	}
	int failure = pthread_create(&member->thread, &attributes, run_member, member);

	pthread_attr_destroy(&attributes);
	return failure;
}

struct error *crew_add(struct crew *crew, crew_work *work, void *argument)
{
	if (!crew->gate) {
		void *shared = mmap(NULL, sizeof(*crew->gate), PROT_READ | PROT_WRITE,
				    MAP_SHARED | MAP_ANONYMOUS, -1, 0);

		if (shared == MAP_FAILED)
			return error_system(errno, "cannot map shared memory");
		crew->gate = shared;
		sem_init(&crew->gate->ready, true, 0);
		sem_init(&crew->gate->go, true, 0);
	}
	AUTO_FREE struct crew_member *member = NEW(struct crew_member);

	*member = (struct crew_member){ .gate = crew->gate, .work = work, .argument = argument };
	int failure = crew->processes ? start_process(member) : start_thread(crew, member);

	if (failure)
		return error_remedy(error_system(failure, "cannot start worker %zu", crew->members.count + 1),
				    "Ask for fewer, or raise `ulimit -u`.");
	vec_push(&crew->members, MOVE(member));
	return NULL;
}

static void open_gate(struct crew *crew)
{
	for (size_t i = 0; i < crew->members.count; i++)
		sem_post(&crew->gate->go);
}

u64 crew_release(struct crew *crew)
{
	for (size_t i = 0; i < crew->members.count; i++)
		while (sem_wait(&crew->gate->ready))
			;
	u64 start = clock_now();

	crew->gate->released = true;
	open_gate(crew);
	return start;
}

struct error *crew_finish(struct crew *crew)
{
	int failure = 0, status = 0;

	if (!crew->gate)
		return NULL;
	if (!crew->gate->released)
		open_gate(crew);
	vec_for_each(each, &crew->members) {
		struct crew_member *member = *each;

		if (!crew->processes)
			pthread_join(member->thread, NULL);
		else if (waitpid(member->pid, &status, 0) > 0)
			member->failure = WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
		failure = failure ?: member->failure;
		free(member);
	}
	vec_free(&crew->members);
	munmap(MOVE(crew->gate), sizeof(struct crew_gate));
	return failure ? error_system(failure, "a worker failed") : NULL;
}
