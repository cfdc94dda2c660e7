"""The bytes in a workload file, to search for text that must not be there."""

import ctypes


def unpacked(data):
    buffer = ctypes.create_string_buffer(1 << 20)
    sizes = [ctypes.c_size_t(len(each)) for each in (buffer, data)]
    size = ctypes.CDLL("libzstd.so.1").ZSTD_decompress(buffer, sizes[0], data, sizes[1])
    assert size > 0
    return buffer.raw[:size]
