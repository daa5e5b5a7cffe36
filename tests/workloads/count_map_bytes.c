/* count_map_bytes CPUS CGROUPS: what the BPF engine's maps take for `stat --per-cgroup` with its default
 * events. */
#include "collect/count_layout.h"

int main(int argc, char **argv)
{
	struct count_layout layout = { .config = { .owner_kind = COUNT_BY_CGROUP, .count_waiting = true } };
	struct event_list events = { 0 };

	if (argc != 3 || event_list_add_stat_defaults(&events, true))
		return 2;
	AUTO_FREE enum count_state *states = NEW_ARRAY(enum count_state, events.events.count);

	for (size_t event = 0; event < events.events.count; event++)
		states[event] = COUNT_MEASURED;
	count_layout_choose(&layout, &events);
	if (count_layout_assign(&layout, states))
		return 1;
	count_layout_size(&layout, strtoul(argv[1], NULL, 10), strtoul(argv[2], NULL, 10));
	printf("%zu\n", count_layout_map_bytes(&layout));
	return 0;
}
