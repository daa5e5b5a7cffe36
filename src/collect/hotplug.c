#include "collect/hotplug.h"

#include <linux/netlink.h>
#include <sys/socket.h>

#include "base/cpuset.h"
#include "base/log.h"
#include "base/text.h"

enum {
	KERNEL_UEVENT_GROUP = 1
};

struct hotplug {
	struct loop *loop;
	int fd;
	hotplug_handler *handler;
	void *context;
};

/* A burst of other devices' news overran the socket, so any CPU may have gone and come back unannounced. */
static struct error *announce_all(const struct hotplug *hotplug)
{
	struct cpuset online;

	TRY(cpuset_of_machine("online", &online));
	cpuset_for_each(cpu, &online)
		TRY(hotplug->handler(hotplug->context, cpu, true));
	return NULL;
}

static struct error *read_announcements(void *context)
{
	struct hotplug *hotplug = context;
	char first_line[64] = "";
	bool overran = false;
	u64 cpu;

	while (recv(hotplug->fd, first_line, sizeof(first_line) - 1, MSG_DONTWAIT) > 0 || errno == ENOBUFS) {
		overran |= !first_line[0];
		const char *online = text_after(first_line, "online@/devices/system/cpu/cpu");
		const char *number = online ?: text_after(first_line, "offline@/devices/system/cpu/cpu");

		/* Nothing tells how long ago that was, and tally may have been stopped. */
		if (online)
			log_note("CPU %.5s has come online; its events count from now", online);
		if (number && text_to_u64(number, &cpu) && cpu < CPUSET_LIMIT)
			TRY(hotplug->handler(hotplug->context, (int)cpu, online != NULL));
		first_line[0] = '\0';
	}
	return overran ? announce_all(hotplug) : NULL;
}

struct hotplug *hotplug_watch(struct loop *loop, hotplug_handler *handler, void *context)
{
	struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_groups = KERNEL_UEVENT_GROUP };
	AUTO_CLOSE int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_KOBJECT_UEVENT);

	if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof(address)))
		return NULL;
	struct hotplug *hotplug = NEW(struct hotplug);

	*hotplug = (struct hotplug){ loop, MOVE_FD(fd), handler, context };
	loop_watch(loop, hotplug->fd, read_announcements, hotplug);
	return hotplug;
}

void hotplug_close(struct hotplug *hotplug)
{
	if (!hotplug)
		return;
	loop_forget(hotplug->loop, read_announcements, hotplug);
	close(hotplug->fd);
	free(hotplug);
}
