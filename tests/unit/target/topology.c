#include "target/topology.h"

#include "tests/unit/target/made_up_root.h"

#define CPU "devices/system/cpu/cpu%d/"

static void put_cpu(int cpu, const char *socket, const char *die, const char *cluster, const char *core)
{
	put(socket, CPU "topology/physical_package_id", cpu);
	put(core, CPU "topology/core_id", cpu);
	if (die)
		put(die, CPU "topology/die_id", cpu);
	if (cluster)
		put(cluster, CPU "topology/cluster_id", cpu);
}

static void assert_label(int cpu, enum place_kind kind, int level, const char *expected)
{
	AUTO_STRBUF struct strbuf label = { 0 };
	struct cpu_place place = place_of_cpu(cpu, kind, level);

	place_format(&place, &label);
	assert_string_equal(strbuf_text(&label), expected);
}

static int order(int a, int b, enum place_kind kind)
{
	struct cpu_place left = place_of_cpu(a, kind, 0), right = place_of_cpu(b, kind, 0);

	return place_compare(&left, &right);
}

static void ids_are_of_any_size(void **state)
{
	put_cpu(0, "36\n", NULL, NULL, "0\n");
	put_cpu(1, "3612\n", "-1\n", "-1\n", "300\n");
	put_cpu(2, "400\n", "1\n", "65535\n", "7\n");
	assert_label(0, PLACE_DIE, 0, "S36-D0");
	assert_label(1, PLACE_DIE, 0, "S3612-D0");
	assert_label(1, PLACE_SOCKET, 0, "S3612");
	assert_label(1, PLACE_CORE, 0, "S3612-D0-C300");
	assert_label(1, PLACE_CLUSTER, 0, "S3612-D0-CLS0");
	assert_label(2, PLACE_CLUSTER, 0, "S400-D1-CLS65535");
	assert_label(2, PLACE_CPU, 0, "CPU2");
	assert_true(order(0, 2, PLACE_SOCKET) < 0 && order(2, 1, PLACE_SOCKET) < 0);
}

static void siblings_share_a_core_but_clusters_do_not(void **state)
{
	put_cpu(0, "0", "0", "0", "0");
	put_cpu(1, "0", "0", "0", "0");
	put_cpu(2, "0", "0", "1", "0");
	assert_int_equal(order(0, 1, PLACE_CORE), 0);
	assert_true(order(1, 2, PLACE_CORE) < 0);
	assert_int_equal(order(1, 2, PLACE_DIE), 0);
}

static void a_cache_is_named_after_its_first_cpu(void **state)
{
	static const char *const caches[][2] = {
		{ "1", "9" }, { "1", "9" }, { "2", "8-9" }, { "3", "4-11,68-75" }
	};

	put_cpu(9, "1", "0", NULL, "0");
	for (int index = 0; index < 4; index++) {
		put(caches[index][0], CPU "cache/index%d/level", 9, index);
		put(caches[index][1], CPU "cache/index%d/shared_cpu_list", 9, index);
	}
	assert_label(9, PLACE_CACHE, 0, "S1-D0-L3-ID4");
	assert_label(9, PLACE_CACHE, 2, "S1-D0-L2-ID8");
	assert_label(9, PLACE_CACHE, 4, "S1-D0-L4-ID-1");
}

static void a_machine_without_nodes_is_one_node(void **state)
{
	put("", CPU "node12/cpulist", 1);
	assert_label(1, PLACE_NODE, 0, "N12");
	assert_label(0, PLACE_NODE, 0, "N0");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		test_in_root(ids_are_of_any_size),
		test_in_root(siblings_share_a_core_but_clusters_do_not),
		test_in_root(a_cache_is_named_after_its_first_cpu),
		test_in_root(a_machine_without_nodes_is_one_node),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
