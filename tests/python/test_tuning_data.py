"""Tuning leaves Python's arrays as they were."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from tuned_kernels import SOURCE, one_block

import hipjit


@pytest.fixture
def program(shared_jit):
    return hipjit.Program(SOURCE, jit=shared_jit)


@pytest.mark.parametrize("library", ["numpy", "torch", "cupy"])
def test_a_kernel_may_write_on_both_sides_of_a_view(library):
    module = pytest.importorskip(library)
    place = {"device": "cuda"} if library == "torch" and module.cuda.is_available() else {}
    rows = module.ones((3, 2), dtype=module.float32, **place)
    program = hipjit.Program("__global__ void k(float* middle) { middle[int(threadIdx.x) - 2] *= 2; }")
    program.autotune("k", {"n": [1, 2]}, launch=lambda *_: (1, 6))(rows[1])
    assert rows.tolist() == [[2, 2]] * 3


def test_a_reference_may_ignore_its_arguments_where_one_is_a_view():
    program = hipjit.Program("__global__ void k(float* a, float* b) { *a += 1; *b += 2; }")
    a, b = np.zeros(2, np.float32)[:1], np.zeros(1, np.float32)

    def reference(*_):
        a[0] += 1
        b[0] += 2

    program.autotune("k", {"n": [1, 2]}, launch=lambda *_: (1, 1), reference=reference)(a, b)
    assert (a[0], b[0]) == (1, 2)


def test_a_size_is_not_taken_for_an_address_in_the_interpreter():
    program = hipjit.Program("struct Shape { long n; }; __global__ void k(Shape shape, long* x) { *x += shape.n; }")
    x = np.int64([1])
    program.autotune("k", {"n": [1, 2]}, launch=lambda *_: (1, 1))(np.int64(6 << 20).tobytes(), x)
    assert x[0] == 1 + (6 << 20)


def test_an_address_in_a_variable_leads_to_an_argument_or_is_refused():
    program = hipjit.Program("__constant__ float* total; __global__ void k(float* x) { *total += 1; }")
    x = np.zeros(8, np.float32)
    module = program.module(device="host")
    module.variable("total").write(np.uint64(x.ctypes.data).tobytes())
    kernel = module.kernel("k")

    def tune_on(array):
        program.tune("total", {"n": [1, 2]}, lambda _: lambda: kernel(1, 1, array), device="host")

    with pytest.raises(hipjit.Error, match="a pointer in variable total"):
        tune_on(np.zeros(1, np.float32))
    tune_on(x)
    assert not x.any()


@pytest.mark.parametrize("library", ["numpy", "torch", "cupy"])
def test_another_thread_may_use_the_rest_of_an_output_during_a_tuning(library):
    module = pytest.importorskip(library)
    place = {"device": "cuda"} if library == "torch" and module.cuda.is_available() else {}
    cache = module.ones((3, 4), dtype=module.float32, **place)
    program = hipjit.Program(
        "__global__ void k(const float* first, float* rows) { rows[2 * threadIdx.x] += first[threadIdx.x]; }"
    )
    asked, answered, seen = threading.Event(), threading.Event(), []

    def use_cache():
        asked.wait()
        seen.append(cache.tolist())
        cache[2, 1] = 7
        answered.set()

    def reference(first, rows):
        rows[0, ::2] += first[:2]
        asked.set()
        answered.wait()

    other = threading.Thread(target=use_cache, daemon=True)
    other.start()
    tuned = program.autotune("k", {"block": [1, 2]}, launch=lambda c, *_: (1, c["block"]), reference=reference)
    tuned(cache[0], hipjit.strided(cache[1:, :3]))
    other.join()
    assert seen == [[[1] * 4] * 3]
    assert cache.tolist() == [[1, 1, 1, 1], [2, 1, 2, 1], [1, 7, 1, 1]]


@pytest.mark.parametrize(("element", "has_other_threads"), [("long", False), ("long", True), ("void", False)])
def test_a_table_of_addresses_leads_to_an_argument_or_is_refused(element, has_other_threads):
    program = hipjit.Program(f"__global__ void k(const {element}* table, float* x) {{ **(float* const*)table += 1; }}")
    tuned = program.autotune(
        "k", {"way": [1, 2]}, launch=lambda *_: (1, 1), key=lambda _, x: (len(x), has_other_threads)
    )
    x = np.zeros(1 << 24, np.float32)  # not on the heap, where an address is as small as an index
    table = np.int64([x.ctypes.data])
    with ThreadPoolExecutor(1) as pool:
        if has_other_threads:
            pool.submit(int)
        with pytest.raises(hipjit.Error, match="a pointer in argument 1"):
            tuned(table, np.zeros(1, np.float32))
        tuned(table, x)
    assert x[0] == 1


def test_an_address_is_found_in_an_integer_and_a_small_array_in_a_table():
    program = hipjit.Program("""
        __global__ void by_value(long address, float* x) { *(float*)address += 1; }
        __global__ void by_table(const long* table, float* x) { *(float*)table[0] += 1; }""")
    large, small, other = (np.zeros(size, np.float32) for size in (1 << 24, 4, 4))
    for name, x, address in ("by_value", large, large.ctypes.data), ("by_table", small, np.int64([small.ctypes.data])):
        with pytest.raises(hipjit.Error, match="a pointer in argument 1"):
            program.autotune(name, {"way": [1, 2]}, launch=lambda *_: (1, 1))(address, other)
        assert x[0] == 0


def test_a_reference_may_ignore_its_arguments_beside_other_threads(program):
    x = np.float32([1, 2, 3, 4])
    settings = {"launch": one_block, "reference": lambda *_: np.multiply(x, 2, out=x)}
    with ThreadPoolExecutor(1) as pool:
        pool.submit(program.autotune("twice<float, {way}>", {"way": [2, 11]}, **settings), x, 4).result()
    assert x.tolist() == [2, 4, 6, 8]


def test_scratch_may_be_absent_but_has_no_gaps(program):
    x = np.float32([1, 2, 3, 4])
    with pytest.raises(TypeError, match="scratch is not contiguous"):
        program.autotune("twice<float, {way}>", {"way": [10]}, launch=one_block, scratch=lambda x, n: [x[::2]])(x, 4)
    program.autotune("twice<float, {way}>", {"way": [10]}, launch=one_block, scratch=lambda x, n: [None])(x, 4)
    assert x.tolist() == [2, 4, 6, 8]


@pytest.mark.parametrize("ending", [KeyboardInterrupt, ValueError])
def test_views_are_restored_when_tuning_is_interrupted(program, ending):
    x, runs = np.arange(8, dtype=np.float32), []
    twice = program.kernel("twice<float, 3>", "host")

    def run():
        twice(1, 4, x[:6], 6)
        twice(1, 4, x[4:], 4)
        twice(1, 4, hipjit.strided(x[::-2][-1:]), 1)
        runs.append(1)
        if len(runs) == 3:
            raise ending

    with pytest.raises(ending):
        program.tune("interrupted", {"n": [1, 2]}, lambda _: run, device="host")
    assert x.tolist() == list(range(8))


def test_interleaved_views_are_restored_whole():
    program = hipjit.Program(
        "__global__ void k(float* q, float* k) { q[2 * threadIdx.x] += 1; k[2 * threadIdx.x] += 1; }"
    )
    x = np.zeros(8, np.float32)
    program.autotune("k", {"n": [1, 2]}, launch=one_block)(hipjit.strided(x[::2]), hipjit.strided(x[1::2]))
    assert x.tolist() == [1] * 8


def test_temporaries_are_not_kept_and_scratch_is_not_compared(program):
    x, y, workspace = np.float32([1, 2, 3, 4]), np.zeros(4, np.float32), np.zeros(4, np.float32)
    copy = program.kernel("copy", "host")

    def prepare(choice):
        def run():
            temporary = np.empty(4 + choice["n"], np.float32)
            copy(1, choice["n"], x, workspace)
            copy(1, 4, x, temporary)
            copy(1, 4, temporary, y)

        return run

    with pytest.raises(hipjit.Error, match="list in scratch"):
        program.tune("workspace", {"n": [1, 2]}, prepare, device="host")
    program.tune("workspace", {"n": [1, 2]}, prepare, device="host", scratch=[workspace])
    assert not y.any()
