#include "model/lasting_name.h"

#include "base/text.h"
#include "target/container.h"

#define DIGITS "0123456789"
#define HEX_DIGITS "0123456789abcdef"
#define HASH_LENGTH 16 /* of a BPF program's tag, and of a Rust symbol's hash */

/* What V8 puts before a function's name, and then a character for its tier. */
static const char *const v8_prefixes[] = { "JS:",     "LazyCompile:", "Function:", "InterpretedFunction:",
					   "Script:", "Eval:" };

/* The rest of a name goes from any of these on. */
static const char *const unstable_tails[] = {
	/* Copies and pieces that GCC and LLVM make of a function. */
	" [clone .",
	".constprop.",
	".isra.",
	".part.",
	".cold.",
	".lto_priv.",
	".llvm.",
	".__uniq.",
	".specialized.",
	/* A symbol's version. */
	"@@",
	/* .NET's tiers. */
	"[QuickJitted]",
	"[MinOptJitted]",
	"[Optimized",
	"[Instrumented",
	"[PreJIT]",
};

/* Only at the very end. The last two are V8's tiers for WebAssembly. */
static const char *const unstable_endings[] = { ".cold", ".localalias", "-liftoff", "-turbofan" };

static void cut_out(struct strbuf *name, const char *from, size_t size)
{
	size_t start = from - name->text;

	memmove(name->text + start, from + size, name->length - start - size);
	strbuf_truncate(name, name->length - size);
}

static void cut_at(struct strbuf *name, const char *end)
{
	if (end && end > name->text)
		strbuf_truncate(name, end - name->text);
}

/* "JS:*parse /app/x.js:10:3". Only its position tells one nameless function from another, so that stays. */
static void cut_v8_tier_and_position(struct strbuf *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(v8_prefixes); i++) {
		const char *rest = text_after(name->text, v8_prefixes[i]);

		if (!rest || *rest == ':') /* as in C++'s Function::call */
			continue;
		cut_out(name, name->text, rest - name->text + strspn(rest, "*~^+'"));
		for (int number = 0; number < 2 && name->text[0] != ' '; number++) {
			const char *colon = strrchr(name->text, ':');

			if (colon && colon[1] && !colon[1 + strspn(colon + 1, DIGITS)])
				cut_at(name, colon);
		}
		return;
	}
}

/* "App$$Lambda$14/0x0000000800c03000.run" */
static void cut_java_class_addresses(struct strbuf *name)
{
	const char *at = name->text;

	while ((at = strstr(at, "$$Lambda"))) {
		at += strlen("$$Lambda");
		cut_out(name, at, *at == '$' ? strspn(at + 1, DIGITS) + 1 : 0);
		if (*at && strchr("/.+", *at) && text_after(at + 1, "0x"))
			cut_out(name, at, 3 + strspn(at + 3, HEX_DIGITS));
	}
	while ((at = strstr(name->text, "/0x0000")))
		cut_out(name, at, 3 + strspn(at + 3, HEX_DIGITS));
}

bool lasting_name_is_bpf(const char *name)
{
	const char *tag = text_after(name, "bpf_prog_");

	return tag && strspn(tag, HEX_DIGITS) == HASH_LENGTH;
}

/* "bpf_prog_6deef7357e7b4530_count" and "app::main::h0123456789abcdef" */
static void cut_hashes(struct strbuf *name)
{
	const char *last = strrchr(name->text, ':');

	if (lasting_name_is_bpf(name->text))
		cut_out(name, name->text + strlen("bpf_prog"), HASH_LENGTH + 1);
	else if (last && last > name->text && text_after(last - 1, "::h") &&
		 strspn(last + 2, HEX_DIGITS) == HASH_LENGTH && !last[2 + HASH_LENGTH])
		cut_at(name, last - 1);
}

static void cut_tails(struct strbuf *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(unstable_tails); i++) {
		const char *tail = strstr(name->text, unstable_tails[i]);

		/* A clone has a number, unlike a Go method such as pkg.part.Read. */
		if (tail && (unstable_tails[i][0] != '.' || strspn(tail + strlen(unstable_tails[i]), DIGITS)))
			cut_at(name, tail);
	}
	for (size_t i = 0; i < ARRAY_SIZE(unstable_endings); i++)
		if (text_ends_with(name->text, unstable_endings[i]))
			cut_at(name, name->text + name->length - strlen(unstable_endings[i]));
}

static void add_file_name(struct strbuf *out, const char *file)
{
	const char *version = strstr(file, ".so.");
	int length = (int)(version ? (size_t)(version - file) + strlen(".so") : strlen(file));

	strbuf_format(out, *file == '[' ? "%.*s" : "[%.*s]", length, file);
}

void lasting_function_name(struct strbuf *out, const char *name, const char *file)
{
	AUTO_STRBUF struct strbuf lasting = {};

	if (!*name) {
		add_file_name(out, file);
		return;
	}
	strbuf_add(&lasting, name);
	cut_v8_tier_and_position(&lasting);
	cut_java_class_addresses(&lasting);
	cut_tails(&lasting);
	cut_hashes(&lasting);
	strbuf_add(out, lasting.length ? lasting.text : name);
}

void lasting_container_name(struct strbuf *out, const char *title)
{
	const char *first_slash = strchr(title, '/'), *last_slash = strrchr(title, '/');
	size_t length = strlen(title);

	if (first_slash != last_slash)
		strbuf_format(out, "%.*s%s", (int)(first_slash - title), title, last_slash);
	else if ((length == CONTAINER_SHORT_ID_LENGTH || length == CONTAINER_ID_LENGTH) &&
		 strspn(title, HEX_DIGITS) == length)
		strbuf_add(out, "[unnamed container]");
	else
		strbuf_add(out, title);
}
