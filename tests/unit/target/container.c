#include "target/container.h"

#include "tests/unit/target/made_up_root.h"

#define SHORT_ID "0123456789ab"
#define ID SHORT_ID "cdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define KUBELET_LABELS                                                                         \
	"{\"io.kubernetes.container.name\": \"web\", \"io.kubernetes.pod.name\": \"shop-1\", " \
	"\"io.kubernetes.pod.namespace\": \"prod\"}"
#define SANDBOX \
	"\"io.kubernetes.cri.sandbox-name\": \"shop-1\", \"io.kubernetes.cri.sandbox-namespace\": \"prod\""
#define BUNDLE "run/containerd/io.containerd.runtime.v2.task/%s/" ID "/config.json"
#define PODMAN_LIST(name) "[{\"id\": \"other\"}, {\"id\": \"" ID "\", \"names\": [\"" name "\"]}]"
#define ROOTLESS(user) "user.slice/user-" user ".slice/user@" user ".service/user.slice/libpod-" ID ".scope"

/* `expected` is "RUNTIME TITLE", with "-" for no runtime. */
static void assert_found_in(struct container_index *index, const char *path, const char *expected)
{
	bool settled;
	struct container *container = container_index_find(index, path, &settled);
	const char *runtime = container ? container->runtime : NULL;
	AUTO_FREE char *title = cgroup_title(path, container);
	AUTO_FREE char *found = mem_format("%s %s", runtime ?: "-", title);

	assert_string_equal(found, expected);
	assert_int_equal(settled, runtime != NULL);
	container_free(container);
}

static void assert_found(const char *path, const char *expected)
{
	struct container_index *index = container_index_new();

	assert_found_in(index, path, expected);
	container_index_free(index);
}

static void docker(void **state)
{
	put("{}", BUNDLE, "moby");
	assert_found("docker/" ID, "- " SHORT_ID);
	put("{\"Name\": \"/db\", \"Limit\": 18446744073709551615}",
	    "var/lib/docker/containers/" ID "/config.v2.json");
	assert_found("docker/" ID, "docker db");
	assert_found("system.slice/docker-" ID ".scope", "docker db");
	put("{\"data-root\": \"/data\"}", "etc/docker/daemon.json");
	put("{\"Name\": \"/k8s_web\", \"Config\": {\"Labels\": " KUBELET_LABELS "}}",
	    "data/containers/" ID "/config.v2.json");
	assert_found("kubepods/burstable/pod1/" ID, "docker prod/shop-1/web");
}

static void containerd(void **state)
{
	put("{\"annotations\": {" SANDBOX ", \"io.kubernetes.cri.container-name\": \"web\"}}", BUNDLE,
	    "k8s.io");
	assert_found("kubepods/pod1/" ID, "containerd prod/shop-1/web");
	assert_found("kubepods.slice/kubepods-pod1.slice/cri-containerd-" ID ".scope",
		     "containerd prod/shop-1/web");
	assert_found("system.slice/kubepods-pod1.slice:cri-containerd:" ID, "containerd prod/shop-1/web");
	put("{\"annotations\": {" SANDBOX "}}", BUNDLE, "k8s.io");
	assert_found("kubepods/pod1/" ID, "containerd prod/shop-1/POD");
	put("{\"annotations\": {\"nerdctl/name\": \"cache\"}}", BUNDLE, "default");
	assert_found("system.slice/nerdctl-" ID ".scope", "containerd cache");
}

static void crio(void **state)
{
	put("{\"annotations\": " KUBELET_LABELS "}",
	    "run/containers/storage/overlay-containers/" ID "/userdata/config.json");
	assert_found("kubepods.slice/crio-" ID ".scope", "cri-o prod/shop-1/web");
	assert_found("kubepods/pod1/crio-" ID, "cri-o prod/shop-1/web");
	assert_found("kubepods.slice/crio-conmon-" ID ".scope", "- crio-conmon-" ID ".scope");
}

static void podman(void **state)
{
	struct container_index *index = container_index_new();

	put("[{\"id\": \"" ID "\", \"na", "var/lib/containers/storage/overlay-containers/containers.json");
	assert_found_in(index, "libpod_parent/libpod-" ID, "- " SHORT_ID);
	put(PODMAN_LIST("db"), "var/lib/containers/storage/overlay-containers/containers.json");
	assert_found_in(index, "libpod_parent/libpod-" ID, "podman db");
	put("[storage]\r\n# graphroot = \"/old\"\r\ngraphroot = \"/big\"\r\n", "etc/containers/storage.conf");
	put(PODMAN_LIST("job"), "big/btrfs-containers/volatile-containers.json");
	assert_found_in(index, "machine.slice/libpod-" ID ".scope", "podman job");
	assert_found_in(index, "machine.slice/libpod-conmon-" ID ".scope", "- libpod-conmon-" ID ".scope");
	container_index_free(index);
}

static void a_user_names_only_containers_in_their_own_slice(void **state)
{
	put("root:x:0:0::/root:/bin/sh\nuser:x:1000:1000::/home/user:/bin/sh\n", "etc/passwd");
	put(PODMAN_LIST("mine"),
	    "home/user/.local/share/containers/storage/overlay-containers/containers.json");
	assert_found(ROOTLESS("1000"), "podman mine");
	assert_found(ROOTLESS("1001"), "- " SHORT_ID);
	assert_found("machine.slice/libpod-" ID ".scope", "- " SHORT_ID);
}

static void runc(void **state)
{
	put("{\"cgroup_paths\": {\"\": \"/sys/fs/cgroup/system.slice/runc-a.scope\"}}",
	    "run/runc/a/state.json");
	put("{\"cgroup_paths\": {\"\": \"/sys/fs/cgroup/unified/b\", \"cpu\": \"/sys/fs/cgroup/cpu/x\"}}",
	    "run/runc/b/state.json");
	put("{\"cgroup_paths\": {\"perf_event\": \"/sys/fs/cgroup/perf_event/jobs/c\"}}",
	    "run/runc/c/state.json");
	put("{\"cgroup_paths\": {\"\": \"/sys/fs/cgroup/default/d\"}}",
	    "run/containerd/runc/default/d/state.json");
	put("[1]", "run/runc/damaged/state.json");
	assert_found("system.slice/runc-a.scope", "runc a");
	assert_found("b", "runc b");
	assert_found("jobs/c", "runc c");
	assert_found("default/d", "containerd d");
	assert_found("other/b", "- other/b");
}

static void other_cgroups_go_by_unit_or_path(void **state)
{
	assert_found("/", "- /");
	assert_found("system.slice", "- system.slice");
	assert_found("system.slice/system-getty.slice/getty@tty1.service", "- getty@tty1.service");
	assert_found("system.slice/udev.service/workers", "- udev.service/workers");
	assert_found("system.slice/run-" ID ".mount", "- run-" ID ".mount");
	assert_found("jobs/a.service", "- jobs/a.service");
	assert_found("f" ID, "- f" ID);
}

static void selectors(void **state)
{
	struct container pod = { .name = "web", .id = ID, .pod = "shop-1", .pod_namespace = "prod" };
	struct container plain = { .name = "shop2", .id = "shop2" };

	assert_true(container_matches(&pod, "web") && container_matches(&pod, "prod/shop-1/web"));
	assert_true(container_matches(&pod, ID) && container_matches(&pod, "0123"));
	assert_false(container_matches(&pod, "01") || container_matches(&pod, ""));
	assert_false(container_matches(&plain, "shop"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		test_in_root(docker),
		test_in_root(containerd),
		test_in_root(crio),
		test_in_root(podman),
		test_in_root(a_user_names_only_containers_in_their_own_slice),
		test_in_root(runc),
		test_in_root(other_cgroups_go_by_unit_or_path),
		cmocka_unit_test(selectors),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
