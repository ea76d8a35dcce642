"""What only the simulator can show, and that it would notice a mistake."""

import numpy as np
import pytest
import torch

from outpace import devices
from outpace.compute.tiles import LANES
from tests.rollout.cases import EXTRAS, make_case

PROGRAMS = 3  # The rollout, the bootstrap and the uniforms.


def test_every_program_compiles_to_one_piece_of_ptx(simulator):
    assert devices.gpu_fault() is None
    assert len(simulator.kernels) == PROGRAMS
    for kernel in simulator.kernels.values():
        assert ".target sm_90" in kernel.ptx
        assert kernel.ptx.count(".entry") == 1
        assert not [word for word in (".func", ".local", "atom.") if word in kernel.ptx]


def test_no_two_threads_write_to_the_same_place(simulator, monkeypatch):
    """They run one after another here, so a race would otherwise go unseen."""
    from outpace.compute import cuda

    arrays, view, threads, checked = [], cuda.view, simulator.threads, []

    def remember(tensor):
        arrays.append(tensor.numbers.numpy().reshape(-1).view(np.uint32))
        return view(tensor)

    def one_by_one(blocks, block_size):
        written = [np.zeros(len(each), bool) for each in arrays]
        for item in threads(blocks, block_size):
            before = [each.copy() for each in arrays]
            yield item
            for array, old, taken in zip(arrays, before, written, strict=True):
                assert not (taken & (array != old)).any()
                taken |= array != old
        checked.append(sum(each.sum() for each in written))

    monkeypatch.setattr(cuda, "view", remember)
    monkeypatch.setattr(simulator, "threads", one_by_one)
    case = make_case(1, 3, [4], 1.3, 3, LANES + 1, 0.05, extras=EXTRAS)
    case.kernel(np.float32, "cuda")
    case.mean_deviation(2, np.float32, "cuda")
    assert len(checked) == 3
    assert all(checked)


def test_a_gpu_that_computes_wrongly_is_not_used(simulator, monkeypatch):
    threads = simulator.threads
    monkeypatch.setattr(simulator, "threads", lambda blocks, size: threads(blocks - 1, size))
    monkeypatch.setattr(torch.Tensor, "new_empty", torch.Tensor.new_zeros)
    assert "disagrees with the CPU" in devices.gpu_fault()


def test_a_gpu_that_fails_is_not_used(simulator, monkeypatch):
    monkeypatch.setattr(simulator, "threads", None)
    assert "failed its check with TypeError" in devices.gpu_fault()


def test_simulated_tensors_do_not_mix_with_the_cpus(simulator):
    on_card = torch.ones(3, device="cuda")
    with pytest.raises(RuntimeError, match="mixes tensors"):
        on_card + torch.ones(3)
    with pytest.raises((RuntimeError, TypeError)):
        on_card.numpy()
    assert (2 * on_card).cpu().tolist() == [2, 2, 2]
