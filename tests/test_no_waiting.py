"""A step never waits for its device. Meta tensors hold no values, so this needs no GPU."""

import pytest
import torch
from support import FORMS, REGISTRY, job_for, write_image_tree
from test_registry import small
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from dabench.algorithms import optimiser
from dabench.algorithms.generalization.erm import ERM
from dabench.config.options import RuntimeConfig
from dabench.training import devices
from dabench.training.inputs import RunData
from dabench.training.run import assemble
from dabench.training.sampler import BatchSampler


class NoHostTensors(TorchDispatchMode):
    """A host tensor in a step would be copied to a GPU, or be frozen into a CUDA graph."""

    def __torch_dispatch__(self, function, types, arguments=(), named=None):
        result = function(*arguments, **named or {})
        for tensor in tree_leaves([arguments, named, result]):
            assert not (torch.is_tensor(tensor) and tensor.is_cpu and tensor.ndim), function
        return result


def steps_taken(job, monkeypatch):
    options = RuntimeConfig.of(REGISTRY, {"device": "cpu"}, "")
    example = assemble(job, options)[0].example()
    monkeypatch.setattr(RunData, "example", lambda data: example)
    monkeypatch.setattr(devices, "available", lambda name: ["meta"])
    # These two have no meta kernels.
    monkeypatch.setattr(torch, "_sample_dirichlet", torch.rand_like)
    monkeypatch.setattr(optimiser, "_build", lambda groups, *_: torch.optim.SGD(groups))
    (data, algorithm), taken = assemble(job, options), 0
    for number, stage in enumerate(algorithm.stages()):
        feed = BatchSampler(data, number, None)
        feed.assemble(*feed.draw(0))  # The data moves to the device on first use.
        for step in (0, 1, job.values["steps"]) if stage.update else ():
            drawn = feed.draw(step)
            with NoHostTensors():
                algorithm.before_step(step)
                stats = stage.update(feed.assemble(*drawn))
            taken += all(value.is_meta for value in stats.values())
    return taken


@pytest.mark.parametrize(("name", "setting"), FORMS)
def test_every_algorithm(name, setting, monkeypatch):
    assert steps_taken(small(name, setting, model="small_cnn", clip=1.0), monkeypatch) >= 3


def test_augmented_photos_through_a_backbone(tmp_path, monkeypatch):
    given = {"dataset__path": str(write_image_tree(tmp_path / "own", "ab")), "dataset__size": 32}
    job = job_for(dataset="folder", model="resnet18", model__pretrained=False, **given)
    assert steps_taken(job, monkeypatch) == 3


@pytest.mark.parametrize("fault", [lambda x: x.sum().item(), lambda x: torch.ones(2)])
def test_a_step_that_waits_would_be_noticed(fault, monkeypatch):
    loss = ERM.loss
    monkeypatch.setattr(ERM, "loss", lambda erm, batch: (fault(batch.x), loss(erm, batch))[1])
    with pytest.raises((RuntimeError, AssertionError), match=r"meta tensors|ones"):
        steps_taken(job_for(), monkeypatch)
