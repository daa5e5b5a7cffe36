#include "records/spe.h"

enum {
	HEADER_PADDING = 0x00,
	HEADER_END = 0x01,
	HEADER_EXTENDED = 0x20, /* to 0x23: the upper bits of an index; the real header follows */
	HEADER_FIRST_WITH_PAYLOAD = 0x40,
	HEADER_EVENTS = 0x42, /* this and the next have any size */
	HEADER_SOURCE = 0x43,
	HEADER_OTHER_OPERATION = 0x48,
	HEADER_LOAD_OR_STORE = 0x49,
	HEADER_BRANCH = 0x4a,
	HEADER_CONTEXT_EL1 = 0x64,
	HEADER_CONTEXT_EL2 = 0x65,
	HEADER_TIMESTAMP = 0x71,
	HEADER_TOTAL_LATENCY = 0x98,
	HEADER_PC = 0xb0,
	HEADER_TARGET = 0xb1,
	HEADER_ADDRESS = 0xb2,
	HEADER_PHYSICAL_ADDRESS = 0xb3,
	HEADER_SIZE_BITS = 0x30,
};

#define ADDRESS_BITS ((1ULL << 56) - 1)

struct packet {
	u8 header;
	bool has_high_index; /* none of those is defined yet */
	u64 payload;
};

static bool read_packet(struct cursor *in, struct packet *out)
{
	struct cursor ahead = *in;

	*out = (struct packet){ .header = cursor_u8(&ahead) };
	if ((out->header & ~3) == HEADER_EXTENDED) {
		out->has_high_index = out->header & 3;
		out->header = cursor_u8(&ahead);
	}
	size_t size =
		out->header < HEADER_FIRST_WITH_PAYLOAD ? 0 : 1 << ((out->header & HEADER_SIZE_BITS) >> 4);

	out->payload = size == 8   ? cursor_u64(&ahead)
		       : size == 4 ? cursor_u32(&ahead)
		       : size == 2 ? cursor_u16(&ahead)
		       : size	   ? cursor_u8(&ahead)
				   : 0;
	if (!ahead.failed)
		*in = ahead;
	return !ahead.failed;
}

/* The top byte holds a tag or the exception level, and the next bit chooses the half of the address space. */
static u64 virtual_address(u64 payload)
{
	return payload & 1ULL << 55 ? payload | ~ADDRESS_BITS : payload & ADDRESS_BITS;
}

static void take_packet(struct spe_record *record, const struct packet *packet)
{
	u8 sizeless = packet->header & ~HEADER_SIZE_BITS;
	u64 payload = packet->payload;

	switch (sizeless == HEADER_EVENTS || sizeless == HEADER_SOURCE ? sizeless : packet->header) {
	case HEADER_EVENTS:
		record->events = payload;
		break;
	case HEADER_SOURCE:
		record->source = payload;
		break;
	case HEADER_OTHER_OPERATION:
		record->is_sve = (payload & 0x89) == 0x08;
		break;
	case HEADER_LOAD_OR_STORE:
		record->operation = payload & 1 ? SPE_STORE : SPE_LOAD;
		record->is_sve = (payload & 0x0a) == 0x08;
		break;
	case HEADER_BRANCH:
		record->operation = SPE_BRANCH;
		break;
	case HEADER_CONTEXT_EL1:
	case HEADER_CONTEXT_EL2:
		record->context = payload;
		record->has_context = true;
		break;
	case HEADER_TIMESTAMP:
		record->timestamp = payload;
		break;
	case HEADER_TOTAL_LATENCY:
		record->latency = payload;
		break;
	case HEADER_PC:
		record->pc = virtual_address(payload);
		record->has_pc = true;
		break;
	case HEADER_TARGET:
		record->target = virtual_address(payload);
		break;
	case HEADER_ADDRESS:
		record->address = virtual_address(payload);
		break;
	case HEADER_PHYSICAL_ADDRESS:
		record->physical_address = payload & ADDRESS_BITS;
		break;
	default:
		break;
	}
}

bool spe_decode(struct spe_decoder *decoder, struct cursor *in, struct spe_record *out)
{
	struct packet packet;

	while (read_packet(in, &packet)) {
		if (packet.header > HEADER_END && packet.header < HEADER_FIRST_WITH_PAYLOAD)
			decoder->is_damaged = true;
		else if (packet.header != HEADER_PADDING && !packet.has_high_index)
			take_packet(&decoder->open, &packet);
		if (packet.header != HEADER_END && packet.header != HEADER_TIMESTAMP)
			continue;
		*out = MOVE_LEAVING(decoder->open, (struct spe_record){ 0 });
		if (!MOVE_LEAVING(decoder->is_damaged, false) && out->has_pc)
			return true;
		decoder->damaged++;
	}
	return false;
}

/* Arm's Neoverse N1, V1, N2 and V2 share one meaning of the Data Source packet. */
static bool has_neoverse_sources(u64 midr)
{
	u64 implementer = midr >> 24 & 0xff, part = midr >> 4 & 0xfff;

	return implementer == 0x41 && (part == 0xd0c || part == 0xd40 || part == 0xd49 || part == 0xd4f);
}

#define HIT(level, number) (PERF_MEM_S(LVL, level) | PERF_MEM_S(LVL, HIT) | PERF_MEM_S(LVLNUM, number))
#define NO_LEVEL (PERF_MEM_S(LVL, NA) | PERF_MEM_S(LVLNUM, NA))

static u64 neoverse_level(const struct spe_record *record)
{
	static const u64 sources[] = {
		[0x0] = HIT(L1, L1) | PERF_MEM_S(SNOOP, NONE),
		[0x8] = HIT(L2, L2) | PERF_MEM_S(SNOOP, NONE),
		[0x9] = HIT(L2, L2) | PERF_MEM_S(SNOOPX, PEER), /* another core */
		[0xa] = HIT(L3, L3) | PERF_MEM_S(SNOOPX, PEER), /* this cluster */
		[0xb] = HIT(L3, L3) | PERF_MEM_S(SNOOP, HIT),	/* the system's cache */
		[0xc] = HIT(L3, L3) | PERF_MEM_S(SNOOPX, PEER), /* another cluster */
		[0xd] = NO_LEVEL | PERF_MEM_S(REMOTE, REMOTE) | PERF_MEM_S(SNOOPX, PEER),
		[0xe] = HIT(LOC_RAM, RAM) | PERF_MEM_S(SNOOP, NONE),
	};

	if (record->operation == SPE_STORE)
		return NO_LEVEL | PERF_MEM_S(SNOOP, NA);
	return record->source < ARRAY_SIZE(sources) ? sources[record->source] : 0;
}

static u64 level_from_events(u64 events)
{
	u64 remote = events & SPE_REMOTE_ACCESS ? PERF_MEM_S(REMOTE, REMOTE) : 0;

	if (events & (SPE_LLC_ACCESS | SPE_LLC_MISS))
		return remote | PERF_MEM_S(LVL, L3) |
		       (events & SPE_LLC_MISS ? PERF_MEM_S(LVL, MISS) : PERF_MEM_S(LVL, HIT));
	if (events & (SPE_L1D_ACCESS | SPE_L1D_REFILL))
		return remote | PERF_MEM_S(LVL, L1) |
		       (events & SPE_L1D_REFILL ? PERF_MEM_S(LVL, MISS) : PERF_MEM_S(LVL, HIT));
	return remote;
}

u64 spe_data_source(const struct spe_record *record, u64 midr)
{
	if (record->operation != SPE_LOAD && record->operation != SPE_STORE)
		return 0;
	u64 source = record->operation == SPE_LOAD ? PERF_MEM_S(OP, LOAD) : PERF_MEM_S(OP, STORE);

	if (record->events & (SPE_TLB_ACCESS | SPE_TLB_WALK))
		source |= PERF_MEM_S(TLB, WK) |
			  (record->events & SPE_TLB_WALK ? PERF_MEM_S(TLB, MISS) : PERF_MEM_S(TLB, HIT));
	return source |
	       (has_neoverse_sources(midr) ? neoverse_level(record) : level_from_events(record->events));
}

u8 spe_simd(const struct spe_record *record)
{
	return (record->is_sve ? SIMD_SVE : 0) |
	       (record->events & SPE_PARTIAL_PREDICATE ? SIMD_PARTIAL_PREDICATE : 0) |
	       (record->events & SPE_EMPTY_PREDICATE ? SIMD_EMPTY_PREDICATE : 0);
}
