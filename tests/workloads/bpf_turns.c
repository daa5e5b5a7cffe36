/*
 * bpf_turns TURNS PROGRAM...: loads each program of bpf_turns.bpf.c, runs it and unloads it. A turn takes
 * about a millisecond. It is a fixed amount of work, because a guest's CPU time includes the stalls of its
 * host.
 */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <err.h>

#include "base/cleanup.h"
#include "base/mem.h"
#include "base/text.h"

static void take_turn(const char *path, const char *name, u64 turns)
{
	struct bpf_object *object = bpf_object__open(path);
	struct bpf_program *program;
	const char packet[64] = { 0 };

	if (!object)
		err(1, "%s", path);
	bpf_object__for_each_program(program, object)
		bpf_program__set_autoload(program, text_equal(bpf_program__name(program), name));
	program = bpf_object__find_program_by_name(object, name);
	if (!program || bpf_object__load(object))
		err(1, "%s", name);
	while (turns--) {
		LIBBPF_OPTS(bpf_test_run_opts, run, .data_in = packet, .data_size_in = sizeof(packet),
			    .repeat = 200);

		if (bpf_prog_test_run_opts(bpf_program__fd(program), &run))
			err(1, "cannot run %s", name);
	}
	bpf_object__close(object);
}

int main(int argc, char **argv)
{
	AUTO_FREE char *path = mem_format("%s.bpf.o", argv[0]);
	u64 turns;

	if (argc < 3 || !text_to_u64(argv[1], &turns))
		errx(2, "usage: bpf_turns TURNS PROGRAM...");
	for (int i = 2; i < argc; i++)
		take_turn(path, argv[i], turns);
	return 0;
}
