"""Runs one of DomainBed's scripts: peer.py CHECKOUT MODULE [its arguments]."""

import os
import runpy
import sys


def use_local_weights() -> None:
    """Both sides then start from the same ResNet-50, and neither downloads one."""
    if not (path := os.environ.get("BENCHMARK_WEIGHTS")):
        return
    import torchvision
    from safetensors.torch import load_file

    build = torchvision.models.resnet50

    def resnet50(**_: object) -> object:
        network = build()
        network.load_state_dict(load_file(path))
        return network

    torchvision.models.resnet50 = resnet50


if __name__ == "__main__":
    _, checkout, module, *arguments = sys.argv
    sys.path[0] = checkout
    sys.argv = [module, *arguments]
    use_local_weights()
    runpy.run_module(f"domainbed.scripts.{module}", run_name="__main__")
