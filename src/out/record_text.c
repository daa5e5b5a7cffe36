#include "out/record_text.h"

#include <sys/mman.h>

#include "base/escape.h"

static void add_name(struct strbuf *out, const char *before, const char *name)
{
	strbuf_add(out, before);
	escape_terminal(out, name);
}

static void add_mmap(const struct record *record, struct cursor body, struct strbuf *out)
{
	const struct record_mmap *mmap = &record->mmap;

	strbuf_format(out, " %d/%d: [%#llx(%#llx) @ %#llx", record->pid, record->tid, mmap->start,
		      mmap->length, mmap->offset);
	if (record->type == PERF_RECORD_MMAP) {
		add_name(out, mmap->executable ? "]: x " : "]: r ", mmap->path);
		return;
	}
	if (mmap->build_id) {
		struct build_id id = build_id_from(mmap->build_id, mmap->build_id_size);

		strbuf_format(out, " <%s>", build_id_format(&id).text);
	} else {
		strbuf_format(out, " %02x:%02x %llu %llu", mmap->major, mmap->minor, mmap->inode,
			      mmap->inode_generation);
	}
	cursor_take(&body, 7 * sizeof(u64));
	u32 protection = cursor_u32(&body), flags = cursor_u32(&body);

	strbuf_format(out, "]: %c%c%c%c", protection & PROT_READ ? 'r' : '-',
		      protection & PROT_WRITE ? 'w' : '-', protection & PROT_EXEC ? 'x' : '-',
		      flags & MAP_SHARED ? 's' : 'p');
	add_name(out, " ", mmap->path);
}

static void add_task_ids(struct cursor *body, const char *format, struct strbuf *out)
{
	s32 pid = (s32)cursor_u32(body), tid = (s32)cursor_u32(body);

	strbuf_format(out, format, pid, tid);
}

static void add_switch(const struct record *record, struct cursor body, struct strbuf *out)
{
	bool leaves = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
	bool preempted = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;

	strbuf_format(out, " %-11s", !leaves ? "IN" : preempted ? "OUT preempt" : "OUT");
	if (record->type == PERF_RECORD_SWITCH_CPU_WIDE)
		add_task_ids(&body, leaves ? "  next pid/tid: %5d/%-5d" : "  prev pid/tid: %5d/%-5d", out);
}

static void add_namespaces(struct cursor body, struct strbuf *out)
{
	static const char *const names[] = { "net", "uts", "ipc", "pid", "user", "mnt", "cgroup" };

	add_task_ids(&body, " %d/%d", out);
	u64 count = cursor_u64(&body);

	strbuf_format(out, " - nr_namespaces: %llu\n\t\t[", count);
	for (size_t i = 0; i < count && cursor_left(&body); i++) {
		u64 device = cursor_u64(&body), inode = cursor_u64(&body);

		strbuf_format(out, "%s%zu/%s: %llu/%#llx",
			      !i      ? ""
			      : i % 4 ? ", "
				      : ", \n\t\t ",
			      i, i < ARRAY_SIZE(names) ? names[i] : "UNKNOWN", device, inode);
	}
	strbuf_add_char(out, ']');
}

static void add_aux(struct cursor body, struct strbuf *out)
{
	u64 offset = cursor_u64(&body), size = cursor_u64(&body), flags = cursor_u64(&body);

	strbuf_format(out, " offset: %#llx size: %#llx flags: %#llx [%s%s%s]", offset, size, flags,
		      flags & PERF_AUX_FLAG_TRUNCATED ? "T" : "", flags & PERF_AUX_FLAG_OVERWRITE ? "O" : "",
		      flags & PERF_AUX_FLAG_PARTIAL ? "P" : "");
}

static void add_text_poke(struct cursor body, struct strbuf *out)
{
	u64 address = cursor_u64(&body);
	u16 old_length = cursor_u16(&body), new_length = cursor_u16(&body);

	strbuf_format(out, " %llx  old len %u new len %u", address, old_length, new_length);
}

static void add_details(const struct record *record, struct cursor body, struct strbuf *out)
{
	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		add_mmap(record, body, out);
		break;
	case PERF_RECORD_COMM:
		add_name(out, record->misc & PERF_RECORD_MISC_COMM_EXEC ? " exec: " : ": ", record->comm);
		strbuf_format(out, ":%d/%d", record->pid, record->tid);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		strbuf_format(out, "(%d:%d):(%d:%d)", record->pid, record->tid, record->parent.pid,
			      record->parent.tid);
		break;
	case PERF_RECORD_SAMPLE:
		strbuf_format(out, "(IP, %#x): %d/%d: %#llx period: %llu addr: %#llx", record->misc,
			      record->pid, record->tid, record->sample.ip, record->sample.period,
			      record->sample.address);
		break;
	case PERF_RECORD_LOST:
		strbuf_format(out, " lost %llu", record->lost);
		break;
	case PERF_RECORD_LOST_SAMPLES:
		strbuf_format(out, ": id:%llu: lost samples :%llu", record->id, record->lost);
		break;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		add_switch(record, body, out);
		break;
	case PERF_RECORD_NAMESPACES:
		add_namespaces(body, out);
		break;
	case PERF_RECORD_CGROUP:
		strbuf_format(out, " cgroup: %llu", record->cgroup.id);
		add_name(out, " ", record->cgroup.path);
		break;
	case PERF_RECORD_KSYMBOL:
		strbuf_format(out, " addr %llx len %u type %u flags 0x%x", record->ksymbol.address,
			      record->ksymbol.length, record->ksymbol.kind, record->ksymbol.removed);
		add_name(out, " name ", record->ksymbol.name);
		break;
	case PERF_RECORD_BPF_EVENT:
		strbuf_format(out, " type %u, flags 0, id %u", record->bpf.kind, record->bpf.program);
		break;
	case PERF_RECORD_AUX:
		add_aux(body, out);
		break;
	case PERF_RECORD_ITRACE_START:
		add_task_ids(&body, " pid: %d tid: %d", out);
		break;
	case PERF_RECORD_TEXT_POKE:
		add_text_poke(body, out);
		break;
	default:
		break;
	}
}

void record_text_add(const struct record *record, struct cursor bytes, struct strbuf *out)
{
	strbuf_format(out, "PERF_RECORD_%s", perfdata_type_name(record->type) ?: "UNKNOWN");
	cursor_seek(&bytes, sizeof(struct perf_event_header));
	add_details(record, bytes, out);
}
