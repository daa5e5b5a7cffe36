/* The programs on network interfaces: XDP, tc filters and tcx. See prog_hooks.h. */
#include <bpf/libbpf.h>
#include <linux/pkt_cls.h>
#include <linux/pkt_sched.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/map.h"
#include "base/text.h"
#include "target/prog_hooks.h"

/* Attach types from 6.6 on. */
enum {
	TCX_INGRESS = 46,
	TCX_EGRESS
};

static const struct rtattr *find_attribute(const struct rtattr *attribute, int size, int type)
{
	for (; RTA_OK(attribute, size); attribute = RTA_NEXT(attribute, size))
		if ((attribute->rta_type & NLA_TYPE_MASK) == type)
			return attribute;
	return NULL;
}

/* 0 unless the message describes a BPF filter. */
static u32 filter_program(const struct nlmsghdr *message)
{
	const struct rtattr *first = TCA_RTA(NLMSG_DATA(message));
	const struct rtattr *kind = find_attribute(first, TCA_PAYLOAD(message), TCA_KIND);
	const struct rtattr *options = find_attribute(first, TCA_PAYLOAD(message), TCA_OPTIONS);

	if (!kind || !options || !text_equal(RTA_DATA(kind), "bpf"))
		return 0;
	const struct rtattr *id = find_attribute(RTA_DATA(options), RTA_PAYLOAD(options), TCA_BPF_ID);

	return id ? *(const u32 *)RTA_DATA(id) : 0;
}

static void add_filters(prog_hooks *out, int netlink, int index, u32 side, const char *label,
			const char *where)
{
	struct {
		struct nlmsghdr header;
		struct tcmsg filter;
	} request = {
		{ .nlmsg_len = sizeof(request),
		  .nlmsg_type = RTM_GETTFILTER,
		  .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP },
		{ .tcm_ifindex = index, .tcm_parent = TC_H_MAKE(TC_H_CLSACT, side) },
	};
	struct nlmsghdr reply[32768 / sizeof(struct nlmsghdr)];

	if (send(netlink, &request, sizeof(request), 0) < 0)
		return;
	for (ssize_t size; (size = recv(netlink, reply, sizeof(reply), 0)) > 0;) {
		for (const struct nlmsghdr *message = reply; NLMSG_OK(message, size);
		     message = NLMSG_NEXT(message, size)) {
			if (message->nlmsg_type != RTM_NEWTFILTER)
				return;
			if (filter_program(message))
				prog_hooks_add(out, filter_program(message), HOOK_OTHER, "%s:%s", label,
					       where);
		}
	}
}

static void add_xdp(prog_hooks *out, int index, const char *where)
{
	LIBBPF_OPTS(bpf_xdp_query_opts, xdp);

	if (bpf_xdp_query(index, 0, &xdp))
		return;
	if (xdp.drv_prog_id)
		prog_hooks_add(out, xdp.drv_prog_id, HOOK_OTHER, "xdp:%s", where);
	if (xdp.skb_prog_id)
		prog_hooks_add(out, xdp.skb_prog_id, HOOK_OTHER, "xdp_generic:%s", where);
	if (xdp.hw_prog_id)
		prog_hooks_add(out, xdp.hw_prog_id, HOOK_OTHER, "xdp_offload:%s", where);
}

/* `suffix` tells the namespace that tally is in now from its own. */
static void add_namespace(prog_hooks *out, const char *suffix)
{
	AUTO_CLOSE int netlink = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
	struct if_nameindex *interfaces = if_nameindex();

	for (const struct if_nameindex *each = interfaces; each && each->if_index; each++) {
		AUTO_FREE char *where = mem_format("%s%s", each->if_name, suffix);
		int index = (int)each->if_index;

		add_xdp(out, index, where);
		add_filters(out, netlink, index, TC_H_MIN_INGRESS, "tc_ingress", where);
		add_filters(out, netlink, index, TC_H_MIN_EGRESS, "tc_egress", where);
		prog_hooks_query(out, index, (enum bpf_attach_type)TCX_INGRESS, "tcx_ingress", where);
		prog_hooks_query(out, index, (enum bpf_attach_type)TCX_EGRESS, "tcx_egress", where);
	}
	if (interfaces)
		if_freenameindex(interfaces);
}

/* Leaves tally in that namespace, unless `seen` has it. */
static void visit(prog_hooks *out, struct map *seen, const char *path, const char *suffix)
{
	struct stat status;

	if (stat(path, &status) || !S_ISREG(status.st_mode) || map_insert(seen, status.st_ino)->number++)
		return;
	AUTO_CLOSE int namespace = open(path, O_RDONLY | O_CLOEXEC);

	if (!setns(namespace, CLONE_NEWNET))
		add_namespace(out, suffix);
}

static void visit_each(prog_hooks *out, struct map *seen, const char *folder, const char *below,
		       const char *noun)
{
	AUTO_STRVEC strvec names = { 0 };

	file_list(&names, "%s", folder);
	vec_for_each(name, &names) {
		AUTO_FREE char *path = mem_format("%s/%s%s", folder, *name, below);
		AUTO_FREE char *suffix = mem_format(" in %s %s", noun, *name);

		visit(out, seen, path, suffix);
	}
}

void prog_hooks_of_interfaces(prog_hooks *out)
{
	static const char own_path[] = "/proc/thread-self/ns/net";
	AUTO_CLOSE int own = open(own_path, O_RDONLY | O_CLOEXEC);
	AUTO_MAP struct map seen = { 0 };

	visit(out, &seen, own_path, "");
	/* Only where there is a way back. */
	if (setns(own, CLONE_NEWNET))
		return;
	visit_each(out, &seen, "/run/netns", "", "netns");
	visit_each(out, &seen, "/proc", "/ns/net", "the netns of");
	setns(own, CLONE_NEWNET);
}
