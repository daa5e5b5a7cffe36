/* Names in ELF files, against binutils and Go's own tools. */
#include <arpa/inet.h>
#include <signal.h>
#include <sys/wait.h>

#include "tests/unit/sym/fixture.h"

/*
 * `listing` prints "ADDRESS SIZE NAME" in hexadecimal. The first and last byte of each must get that start,
 * and a name that is listed there.
 */
static void assert_agrees(struct fixture *fixture, const char *path, const char *listing)
{
	AUTO_STRVEC strvec lines = lines_of("%s", listing);
	AUTO(dso_release) struct dso *dso = find_by_path(fixture, path);
	AUTO(elf_file_release) struct elf_file *file = dso_elf(dso);
	AUTO_VEC VEC(struct place) places = { 0 };
	AUTO_INTERN struct intern listed = { 0 };

	assert_true(lines.count >= 2);
	vec_for_each(line, &lines) {
		char *rest;
		u64 offset, address = strtoull(*line, &rest, 16), size = strtoull(rest, &rest, 16);

		assert_true(elf_file_offset_of(file, address, &offset));
		AUTO_FREE char *pair = mem_format("%llx%s", offset, rest);

		intern_string(&listed, pair);
		vec_push(&places, (struct place){ .offset = offset });
		vec_push(&places, (struct place){ .offset = offset + size - 1 });
	}
	dso_name(dso, places.items, places.count, &fixture->strings);
	for (size_t i = 0; i < places.count; i++) {
		AUTO_FREE char *pair =
			mem_format("%llx %s", places.items[i].start, places.items[i].name ?: "?");

		if (places.items[i].start != places.items[i & ~1].offset ||
		    intern_find(&listed, pair, strlen(pair)) == INTERN_ABSENT)
			fail_msg("%s: '%s' was named '%s'", path, lines.items[i / 2], pair);
	}
}

#define SIZED_CODE " | awk 'NF == 4 && $3 ~ /^[TtWi]$/ && $4 !~ /[$]plt/ { print $1, $2, $4 }'"
#define PLT_LABELS " | sed -n 's/^\\([0-9a-f]*\\) <\\([a-z_]*@plt\\)>:$/\\1 8 \\2/p'"

static void test_every_linkers_layout(void **state)
{
	static const char *const ways[] = {
		"-fuse-ld=bfd",
		"-fuse-ld=bfd -no-pie",
		"-fuse-ld=bfd -Wl,-z,ibtplt,-z,now",
		"-fuse-ld=gold",
		"-fuse-ld=lld",
		"-fuse-ld=lld -no-pie -Wl,--image-base=0x30000000",
		"-Wl,-Ttext-segment=0x3000000",
	};

	need_command("ld.lld");
	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		build_spinner("spin", "work", ways[i]);
		assert_agrees(*state, "spin", "nm -S spin" SIZED_CODE);
		assert_agrees(*state, "spin", "objdump -d spin" PLT_LABELS);
	}
}

static void test_mold(void **state)
{
	need_command("mold");
	build_spinner("spin", "work", "-fuse-ld=mold");
	assert_agrees(*state, "spin", "nm -S spin" SIZED_CODE);
	run("strip spin -o stripped");
	assert_agrees(*state, "stripped", "nm spin | sed -n 's/ t \\(.*\\)[$]plt.*/ 8 \\1@plt/p'");
}

static void test_other_machines(void **state)
{
	static const char *const targets[] = { "aarch64", "aarch64_be", "i386", "x86_64" };

	need_command("ld.lld");
	for (size_t i = 0; i < ARRAY_SIZE(targets); i++) {
		run("clang --target=%s-linux -O1 -fPIC -shared -nostdlib -fuse-ld=lld "
		    "$PROGRAMS/freestanding.c -o lib",
		    targets[i]);
		assert_agrees(*state, "lib", "nm -S lib" SIZED_CODE);
		assert_string_equal(name_in(*state, "lib", offset_by_nm("lib", "weak_alias")), "exported");
		assert_string_equal(name_in(*state, "lib", offset_by_nm("lib", "sized") - 1), "unsized");
		assert_string_equal(name_in(*state, "lib", offset_by_nm("lib", "sized") + (i < 2 ? 8 : 2)),
				    "(none)");
	}
}

static void test_arm64_plt(void **state)
{
	need_command("aarch64-linux-gnu-gcc");
	for (int bti = 0; bti < 2; bti++) {
		run("aarch64-linux-gnu-gcc -O2 -DWORK=work $PROGRAMS/spin.c -o spin %s 2>/dev/null",
		    bti ? "-no-pie -Wl,-z,force-bti" : "");
		assert_agrees(*state, "spin", "aarch64-linux-gnu-objdump -d spin" PLT_LABELS);
	}
}

/* A static program has thousands of functions and, linked this way, no .eh_frame_hdr. */
static void test_stripped_code_has_bounds_and_no_name(void **state)
{
	static const char *const ways[] = { "-static", "-static -Wl,--eh-frame-hdr" };

	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		build_spinner("spin", "work", ways[i]);
		assert_agrees(*state, "spin", "nm -S spin" SIZED_CODE " | grep -v '^0*[0-9a-f]* 0*0 '");
		run("strip spin");
		assert_agrees(*state, "spin",
			      "readelf -wf spin | sed -n 's/.* FDE .*pc=\\(.*\\)[.][.]/\\1 /p' | "
			      "while read -r start end; do printf '%s %x ?\\n' $start $((0x$end - "
			      "0x$start)); done");
	}
}

static void test_exports_without_section_headers(void **state)
{
	build_spinner("spin", "work", "-rdynamic");
	run("cp spin bare && head -c 4 /dev/zero | dd of=bare bs=1 seek=60 conv=notrunc status=none");
	assert_string_equal(name_in(*state, "bare", offset_by_nm("spin", "main")), "main");
	assert_string_equal(name_in(*state, "bare", offset_by_nm("spin", "work")), "(none)");
}

/* Leaves `spin` stripped and `spin.debug` beside it, and gives the offset of `work`. */
static u64 split_spinner(const char *flags)
{
	build_spinner("spin", "work", flags);
	u64 offset = offset_by_nm("spin", "work");

	run("objcopy --only-keep-debug spin spin.debug && strip spin");
	return offset;
}

static void test_debuglink_is_checked(void **state)
{
	static const char *const ways[] = { "-Wl,--build-id", "-Wl,--build-id=none" };

	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		u64 offset = split_spinner(ways[i]);

		run("objcopy --add-gnu-debuglink=spin.debug spin");
		assert_string_equal(name_in(*state, "spin", offset), "work");
		run("mkdir -p .debug && mv spin.debug .debug");
		assert_string_equal(name_in(*state, "spin", offset), "work");
		build_spinner(".debug/spin.debug", "impostor", ways[i]);
		assert_string_equal(name_in(*state, "spin", offset), "(none)");
	}
}

static void test_symfs_and_debug_file_by_id(void **state)
{
	u64 offset = split_spinner("-Wl,--build-id=0xabcdef0123");
	const struct build_id id = build_id_parse("ABCDEF0123"), other = build_id_parse("abcdef0124");

	run("mkdir -p root/bin root/usr/lib/debug/.build-id/ab && mv spin root/bin && "
	    "mv spin.debug root/usr/lib/debug/.build-id/ab/cdef0123.debug");
	struct fixture *fixture = *state;

	fixture_restart(fixture, (struct dsos_options){ .symfs = "root" });
	AUTO(dso_release) struct dso *right = dsos_find(fixture->dsos, "/bin/spin", &id);
	AUTO(dso_release) struct dso *rebuilt = dsos_find(fixture->dsos, "/bin/spin", &other);

	assert_string_equal(name_at(fixture, right, offset), "work");
	assert_string_equal(name_at(fixture, rebuilt, offset), "(none)");
}

static void test_minidebuginfo(void **state)
{
	u64 offset = split_spinner("");

	run("objcopy -S -K work spin.debug mini && xz mini && head -c $(($(wc -c <mini.xz) / 2)) mini.xz "
	    ">half.xz");
	run("objcopy --add-section .gnu_debugdata=mini.xz spin whole");
	run("objcopy --add-section .gnu_debugdata=half.xz spin cut");
	assert_string_equal(name_in(*state, "whole", offset), "work");
	assert_string_equal(name_in(*state, "cut", offset), "(none)");
}

/* Answers one request on loopback with spin.debug. */
static pid_t start_server(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t size = sizeof(address);
	AUTO_CLOSE int listener = socket(AF_INET, SOCK_STREAM, 0);

	assert_false(bind(listener, &address, size) || listen(listener, 1) ||
		     getsockname(listener, &address, &size));
	AUTO_FREE char *url = mem_format("http://127.0.0.1:%d", ntohs(address.sin_port));
	pid_t server = fork();

	if (!server) {
		int client = accept(listener, NULL, NULL);

		dup2(client, STDIN_FILENO);
		dup2(client, STDOUT_FILENO);
		execlp("sh", "sh", "-c",
		       "sed '/^.$/q' >request; printf 'HTTP/1.0 200 OK\\r\\n\\r\\n'; cat spin.debug", NULL);
		_exit(1);
	}
	setenv("DEBUGINFOD_URLS", url, 1);
	setenv("DEBUGINFOD_CACHE_PATH", "downloads", 1);
	setenv("no_proxy", "127.0.0.1", 1);
	return server;
}

static void test_debuginfod(void **state)
{
	u64 offset = split_spinner("-Wl,--build-id=0xabcdef0123");

	assert_string_equal(name_in(*state, "spin", offset), "(none)");
	pid_t server = start_server();
	const char *name = name_in(*state, "spin", offset);

	unsetenv("DEBUGINFOD_URLS");
	kill(server, SIGKILL);
	waitpid(server, NULL, 0);
	assert_string_equal(name, "work");
	run("grep -q 'GET /buildid/abcdef0123/debuginfo' request");
}

/* The table spells a few names otherwise than the symbols do, so those are left out. */
#define GO_FUNCTIONS                                                             \
	"go tool nm -size burn | awk '$3 ~ /[Tt]/ && $2 > 0 && NF == 4 && $4 ~ " \
	"/^(main|runtime)[.][a-zA-Z0-9.()*]*$/ && "                              \
	"$4 !~ /abi0|runtime.e?text/ { print $1, 1, $4 }'"

static void test_stripped_go(void **state)
{
	static const char *const ways[] = {
		"$PROGRAMS/burn.go",
		"-ldflags=-linkmode=external $PROGRAMS/burn.go $PROGRAMS/with_c.go",
		"-buildmode=pie $PROGRAMS/burn.go",
		"-buildmode=pie -ldflags='-linkmode=external -extldflags=-fuse-ld=lld' $PROGRAMS/burn.go "
		"$PROGRAMS/with_c.go",
	};

	need_command("go");
	need_command("ld.lld");
	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		run("go build -o burn %s && strip burn -o stripped", ways[i]);
		assert_agrees(*state, "stripped", GO_FUNCTIONS);
		/* It has its own name if the linker exported it. */
		if (strstr(ways[i], "with_c"))
			assert_contains("from_c (none)",
					name_in(*state, "stripped", offset_by_nm("burn", "from_c")));
	}
}

static void name_everything(struct fixture *fixture, const char *path, size_t size)
{
	AUTO(dso_release) struct dso *dso = find_by_path(fixture, path);
	AUTO_VEC VEC(struct place) places = { 0 };

	for (u64 offset = 0; offset < size; offset += 23)
		vec_push(&places, (struct place){ .offset = offset });
	dso_name(dso, places.items, places.count, &fixture->strings);
	vec_for_each(place, &places)
		assert_true(place->size ? place->offset - place->start < place->size : !place->name);
}

static void test_damaged_files(void **state)
{
	AUTO_STRBUF struct strbuf whole = { 0 };
	unsigned int seed = 1;

	build_spinner("spin", "work", "-g0 -Wl,-z,noseparate-code,-z,norelro");
	AUTO_CLOSE int fd = open("spin", O_RDWR);

	assert_true(file_read_fd(fd, SIZE_MAX, &whole));
	for (int round = 0; round < 1000; round++) {
		AUTO_FREE u8 *damaged = mem_copy(whole.text, whole.length);

		for (int i = 0; i < 40; i++)
			damaged[rand_r(&seed) % whole.length] = i % 2 ? 0xff : rand_r(&seed);
		assert_int_equal(pwrite(fd, damaged, whole.length, 0), whole.length);
		if (round % 8 == 0)
			assert_int_equal(ftruncate(fd, rand_r(&seed) % whole.length), 0);
		name_everything(*state, "spin", whole.length);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		FIXTURE_TEST(test_every_linkers_layout),
		FIXTURE_TEST(test_mold),
		FIXTURE_TEST(test_other_machines),
		FIXTURE_TEST(test_arm64_plt),
		FIXTURE_TEST(test_stripped_code_has_bounds_and_no_name),
		FIXTURE_TEST(test_exports_without_section_headers),
		FIXTURE_TEST(test_debuglink_is_checked),
		FIXTURE_TEST(test_symfs_and_debug_file_by_id),
		FIXTURE_TEST(test_minidebuginfo),
		FIXTURE_TEST(test_debuginfod),
		FIXTURE_TEST(test_stripped_go),
		FIXTURE_TEST(test_damaged_files),
	};

	return cmocka_run_group_tests(tests, fixture_find_programs, NULL);
}
