"""Program.autotune(): when it tunes, what it chooses, and the mistakes that it names."""

import os
import pty
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from tuned_kernels import SOURCE, one_block

import hipjit


@pytest.fixture
def program(shared_jit):
    """Its kernels are shared between the tests. Each test has a space or an id of its own."""
    return hipjit.Program(SOURCE, jit=shared_jit)


def test_a_call_tunes_once_for_each_key_and_has_its_effect_once(program, device, arrays, capfd):
    calls = []

    def launch(choice, x, n):
        calls.append(choice)
        return None if choice["way"] == 5 else (1, 4)

    def tuned():
        return program.autotune(
            "twice<{T}, {way}>", {"way": range(6)}, launch=launch, key=lambda x, n: n, device=device
        )

    twice = tuned()
    x = arrays.put(np.float32([1, 2, 3, 4]))
    twice(x, 4, T=np.float32)
    assert arrays.get(x).tolist() == [2, 4, 6, 8]
    assert twice.choice(x, 4, T=np.float32)["way"] in (3, 4)
    assert "way=0: it writes nothing" in capfd.readouterr().err
    calls.clear()
    twice(x, 4, T=np.float32)
    tuned()(x, 4, T=np.dtype("float32"))
    assert (len(calls), arrays.get(x).tolist()) == (3, [8, 16, 24, 32])
    twice(x, 3, T=np.float32)
    assert (len(calls), arrays.get(x).tolist()) == (11, [16, 32, 48, 32])


def test_a_reference_decides_where_no_group_is_the_largest(program):
    x = np.float32([1, 2, 3, 4])
    with pytest.raises(hipjit.Error, match="Give a check or a reference"):
        program.autotune("twice<float, {way}>", {"way": [2, 3]}, launch=one_block)(x, 4)
    twice = program.autotune(
        "twice<float, {way}>", {"way": [2, 3]}, launch=one_block, reference=lambda x, n: np.multiply(x, 2, out=x)
    )
    assert twice.choice(x, 4) == {"way": 3}
    with pytest.raises(hipjit.Error, match="the reference changes none"):
        program.autotune("twice<float, {way}>", {"way": [3]}, launch=one_block, reference=lambda x, n: x * 2)(x, 4)
    assert x.tolist() == [1, 2, 3, 4]


def test_the_start_serves_where_tuning_is_off():
    program = hipjit.Program(SOURCE, jit=hipjit.Jit(tune="off"))
    twice = program.autotune("twice<float, {way}>", {"way": [3, 4]}, launch=one_block, start={"way": 4})
    assert twice.choice(np.float32([1]), 1) == {"way": 4}


def test_a_call_that_can_write_nothing_chooses_nothing_for_later_calls(program):
    def tuned(ways, launch):
        settings = {"launch": launch, "reference": lambda x, n: np.multiply(x, 2, out=x)}
        return program.autotune("twice<float, {way}>", {"way": ways}, **settings)

    x = np.float32([1, 2, 3, 4])
    with_no_array, with_no_grid = tuned([2, 5], one_block), tuned([2, 6], lambda _, x, n: (n // 4, 4))
    with_no_array(x[:0], 0)
    with_no_grid(x, 0)
    with_no_array(x, 4)
    with_no_grid(x, 4)
    assert x.tolist() == [4, 8, 12, 16]


def test_a_choice_is_not_stored_if_no_candidate_changed_anything(capfd):
    def tuned():
        program = hipjit.Program(SOURCE, jit=hipjit.Jit())
        return program.autotune("twice<float, {way}>", {"way": [0, 3, 4]}, launch=one_block)

    tuned()(np.zeros(4, np.float32), 4)
    assert "no candidate changed its outputs" in capfd.readouterr().err
    x = np.float32([1, 2, 3, 4])
    tuned()(x, 4)
    assert "it writes nothing" in capfd.readouterr().err
    assert x.tolist() == [2, 4, 6, 8]


def test_such_a_choice_is_made_again_once_the_data_shows_faults(program, device, arrays, capfd):
    add = program.autotune("add", {"block": [1, 4, 6]}, launch=lambda c, *_: (1, min(c["block"], 4)), device=device)
    x, zeros, y = (arrays.put(np.float32(each)) for each in ([0] * 4, [0] * 4, [1, 2, 3, 4]))
    for _ in range(40):
        add(x, zeros)
    add(x, y)
    assert "block=1: in argument 1 of kernel add" in capfd.readouterr().err
    assert arrays.get(x).tolist() == [1, 2, 3, 4]


def test_no_thread_with_real_data_gets_the_choice_that_was_made_on_zeros(program):
    def launch(choice, *_):
        return 1, min(choice["block"], 4)

    def call(add, scale):
        x = np.zeros(4, np.float32)
        add(x, np.float32([1, 2, 3, 4]) * scale)
        return x.tolist() == [scale * each for each in (1, 2, 3, 4)]

    with ThreadPoolExecutor(4) as pool:
        for turn in range(10):
            add = program.autotune("add", {"block": [1, 4, 7]}, launch=launch, key=lambda *_, turn=turn: turn)
            assert call(add, 0)
            assert all(pool.map(call, [add] * 16, [0, 1] * 8))


def test_a_kernel_that_never_changes_anything_settles(program, capfd):
    calls = []
    idle = program.autotune("twice<float, 0>", {"block": [2, 4]}, launch=lambda c, *_: calls.append(c) or (1, 4))
    x = np.float32([1, 2, 3, 4])
    for _ in range(257):
        idle(x, 4)
    assert "stays chosen for this Program, unchecked" in capfd.readouterr().err
    calls.clear()
    idle(x, 4)
    assert len(calls) == 1


def test_a_keyword_may_be_for_the_launch_or_the_key_alone(program):
    def launch(choice, *_):
        return dict(**choice)["blocks"], 4

    x = np.float32([1, 2, 3, 4])
    program.autotune("twice<float, {way}>", {"way": [9]}, launch=launch)(x, 4, blocks=1, phase="decode")
    assert x.tolist() == [2, 4, 6, 8]


def test_a_pack_has_the_start_for_keys_that_were_not_recorded():
    def tuned(**settings):
        program = hipjit.Program(SOURCE, jit=hipjit.Jit(**settings))
        return program.autotune(
            "twice<float, {way}>",
            {"way": [2, 3]},
            launch=one_block,
            key=lambda x, n: n,
            start={"way": 2},  # it is wrong, so that it cannot be the winner
            reference=lambda x, n: np.multiply(x, 2, out=x),
        )

    tuned(record="record")(np.float32([1, 2]), 2)
    hipjit.Jit().warm("record/manifest.json", pack="kernels.pack")
    x = np.float32([1])
    tuned(packs=["kernels.pack"], cache_dir="off", no_compile=True, tune="off")(x, 1)
    assert x[0] == 3


def test_mistakes_are_named(program):
    with pytest.raises(ValueError, match="from_file"):
        hipjit.Program("kernels/twice.hip")
    x = np.float32([1, 2, 3, 4])
    twice = program.autotune("twice<{T}, {way}>", {"way": [4]}, launch=one_block)
    with pytest.raises(TypeError, match="needs the keyword T"):
        twice(x, 4)
    with pytest.raises(TypeError, match="way is an axis"):
        twice(x, 4, T=x.dtype, way=4)
    with pytest.raises(TypeError, match="takes no shared_bytes="):
        twice(x, 4, T=x.dtype, shared_bytes=512)
    with pytest.raises(TypeError, match="keyword strem; did you mean stream="):
        twice(x, 4, T=x.dtype, strem=0)
    with pytest.raises(TypeError, match="cannot set device"):
        twice(x, 4, T=x.dtype, device="host")
    with pytest.raises(TypeError, match="the keyword T is made of"):
        twice(x, 4, T=x)
    with pytest.raises(TypeError, match=r"the key of twice.* cannot take this call's 4 arguments"):
        program.autotune("twice<float, {way}>", {"way": [4]}, launch=one_block, key=lambda x, n: n)(1, 4, x, 4)
    with pytest.raises(ValueError, match="start has wy, but the axes are way"):
        program.autotune("twice<float, {way}>", {"way": [4]}, launch=one_block, start={"wy": 4})
    with pytest.raises(TypeError, match="key must be a function"):
        program.autotune("twice<float, {way}>", {"way": [4]}, launch=one_block, key=["n"])
    with pytest.raises(TypeError, match="needs a list of integers"):
        program.autotune("twice<float, {way}>", {"way": 4}, launch=one_block)
    with pytest.raises(hipjit.ArgumentError, match="float64, not of float32"):
        twice(np.ones(4), 4, T=x.dtype)
    with pytest.raises(TypeError, match="a key is made of"):
        program.autotune("twice<float, {way}>", {"way": [4]}, launch=one_block, key=lambda x, n: x)(x, 4)
    with pytest.raises(TypeError, match="launch must return"):
        program.autotune("twice<float, {w}>", {"w": [4]}, launch=lambda *_: 4)(x, 4)


def test_a_check_may_assert_and_a_candidate_may_lack_memory(program):
    x = np.float32([1, 2, 3, 4])

    def prepare(choice):
        np.empty(1 << 60 if choice["way"] == 4 else 1, np.uint8)
        kernel = program.kernel(f"twice<float, {choice['way']}>")
        return lambda: kernel(1, 4, x, 4)

    best = program.tune(
        "asserts", {"way": [2, 3, 4]}, prepare, device="host", check=lambda _: np.testing.assert_equal(x, [2, 4, 6, 8])
    )
    assert best == {"way": 3}


def test_a_terminal_shows_the_progress():
    script = (
        "import hipjit, numpy, time\n"
        "program = hipjit.Program('__global__ void k(float* x) { *x = 1; }')\n"
        "program.autotune('k', {'n': [1, 2]}, launch=lambda *_: time.sleep(0.2) or (1, 1))(numpy.float32([0]))"
    )
    ours, theirs = pty.openpty()
    subprocess.run([sys.executable, "-c", script], stderr=theirs, check=True)
    shown = os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert b"tuning k float32 [" in shown
    assert shown.endswith(b"\r\x1b[K")
