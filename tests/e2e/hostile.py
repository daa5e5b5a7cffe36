"""hostile.py KIND [ARGUMENT...]: makes a file that is meant to cost tally far more than its size.

A recording goes to standard output. The other kinds change an ELF file in place.
"""
import gzip
import lzma
import struct
import sys
import zlib

out = sys.stdout.buffer
MIB = 1 << 20


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def pprof(stacks, functions=1, name=b"f", inlined=1):
    """Location N is in function N, `inlined` times over."""
    strings = [b"", b"cpu"] + [name + b"%d" % n for n in range(functions)]
    parts = [field(6, text) for text in strings] + [field(1, field(1, 1))]
    for n in range(1, functions + 1):
        parts.append(field(5, field(1, n) + field(2, n + 1)))
        parts.append(field(4, field(1, n) + field(4, field(1, n)) * inlined))
    return b"".join(parts + [field(2, field(1, stack) + field(2, 1)) for stack in stacks])


def gzip_bomb():
    """Ten gigabytes of samples."""
    out.write(gzip.compress(pprof([])) + gzip.compress(field(2, field(1, 1) + field(2, 1)) * (16 * MIB)) * 100)


def deep_stack():
    out.write(pprof([b"\1" * 4 * MIB]))


def deep_inlining():
    out.write(pprof([b"\1" * 1000], inlined=100))


def many_inlined():
    out.write(pprof([b"\1"], inlined=1000))


def long_names():
    out.write(pprof([b"\1" * 1000], name=b"f" * 8 * MIB))


def forks():
    """A call graph that forks at each of its levels."""
    out.write(gzip.compress(pprof([b"\2" + b"\1" * depth for depth in range(4000)], functions=2)))


def pipe_start():
    attr = struct.pack("<IIQQQ32x", 1, 64, 0, 1, 1)
    out.write(b"PERFILE2" + struct.pack("<Q", 16) + record(64, attr))


def record(kind, body):
    return struct.pack("<IHH", kind, 0, 8 + len(body)) + body


def zstd_bomb():
    """A frame that never ends, of blocks that repeat one byte. That makes records of an unknown type."""
    pipe_start()
    out.write(record(81, bytes.fromhex("28b52ffd0058")))
    while True:
        out.write(record(81, struct.pack("<I", 8 << 24 | 128 << 13 | 2) * 1000))


def huge_trace():
    pipe_start()
    out.write(record(71, struct.pack("<Q32x", 1 << 50)) + bytes(MIB))


class Elf:
    def __init__(self, path):
        self.file = open(path, "r+b")
        image = self.file.read()
        table, count, names = struct.unpack_from("<40xQ12xHH", image)
        names = struct.unpack_from("<Q", image, table + 64 * names + 24)[0]
        self.headers = {image[names + struct.unpack_from("<I", image, at)[0]:].split(b"\0")[0].decode(): at
                        for at in range(table, table + 64 * count, 64)}
        self.image = image

    def place(self, name):
        """The section's address, offset and size."""
        return struct.unpack_from("<3Q", self.image, self.headers[name] + 16)

    def replace(self, name, contents, size=None, flags=None):
        """Past its contents, the section is a hole."""
        offset = self.file.seek(0, 2)
        self.file.write(contents)
        self.file.truncate(offset + (size or len(contents)))
        self.file.seek(self.headers[name] + 24)
        self.file.write(struct.pack("<QQ", offset, size or len(contents)))
        if flags:
            self.file.seek(self.headers[name] + 8)
            self.file.write(struct.pack("<Q", flags))


def sparse(path, section):
    Elf(path).replace(section, b"", 1 << 40)


def shared_names(path):
    """Each symbol covers all of the code, and its name is most of one long string."""
    elf = Elf(path)
    elf.replace(".strtab", b"\0" + b"f" * (MIB - 2) + b"\0")
    elf.replace(".symtab", b"".join(struct.pack("<IBxHQQ", 1 + n, 0x12, 1, 0, 1 << 40) for n in range(200000)))


def tangled_frames(path):
    """Every byte of the code is a function, and they share a long list of instructions."""
    elf = Elf(path)
    common = struct.pack("<IB4B", 0, 1, 0, 1, 0x78, 16) + bytes(MIB - 16)
    entries = struct.pack("<I", len(common)) + common
    start, _, size = elf.place(".text")
    for address in range(start - 2000, start + size):
        entries += struct.pack("<IIQQ", 20, len(entries) + 4, address, 1)
    elf.replace(".eh_frame", entries)


def compressed_bomb(path, section):
    """A gigabyte of zeros. Each piece ends on a byte and refers to none before it, so it can be repeated."""
    deflate = zlib.compressobj(9, wbits=-15)
    piece = deflate.compress(bytes(MIB)) + deflate.flush(zlib.Z_FULL_FLUSH)
    stream = b"\x78\xda" + piece * 1024 + deflate.flush() + struct.pack(">HH", 1024 * MIB % 65521, 1)
    Elf(path).replace(section, struct.pack("<QQQ", 1, 1024 * MIB, 1) + stream, flags=0x800)


def xz_bomb():
    """For .gnu_debugdata."""
    out.write(lzma.compress(bytes(160 * MIB), preset=0))


try:
    globals()[sys.argv[1].replace("-", "_")](*sys.argv[2:])
except BrokenPipeError:
    pass
