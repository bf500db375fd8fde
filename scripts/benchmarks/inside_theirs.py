"""inside_theirs.py CHECKOUT updates|resnet DEVICE ...: prints DomainBed's timings as JSON."""

import json
import os
import sys

import torch
from peer import use_local_weights
from stopwatch import BATCH, DOMAINS, PHOTO_BATCH, PICTURES, median_seconds


def update(name: str, device: str) -> float:
    from domainbed import algorithms, hparams_registry

    hparams = hparams_registry.default_hparams(name, "RotatedMNIST") | {"batch_size": BATCH}
    algorithm = getattr(algorithms, name)((1, 28, 28), 10, DOMAINS, hparams).to(device)
    batches = [
        (torch.rand(BATCH, 1, 28, 28).to(device), torch.randint(10, (BATCH,)).to(device))
        for _ in range(DOMAINS)
    ]
    # Two at a time, since DANN's players take turns.
    return median_seconds(lambda: [algorithm.update(batches) for _ in range(2)], 3) / 2


def resnet(device: str, data_dir: str) -> dict[str, float]:
    from bench import PUBLISHED
    from domainbed import algorithms, datasets, hparams_registry
    from domainbed.lib import fast_data_loader, misc

    use_local_weights(os.environ["BENCHMARK_WEIGHTS"])
    hparams = hparams_registry.default_hparams("ERM", "PACS") | PUBLISHED
    target, *sources = datasets.PACS(data_dir, [0], hparams)
    algorithm = algorithms.ERM((3, 224, 224), 7, DOMAINS, hparams).to(device)
    loaders = zip(
        *(fast_data_loader.InfiniteDataLoader(s, None, PHOTO_BATCH, 0) for s in sources),
        strict=True,
    )
    step = median_seconds(
        lambda: algorithm.update([(x.to(device), y.to(device)) for x, y in next(loaders)]), 3
    )
    loader = fast_data_loader.FastDataLoader(
        torch.utils.data.Subset(target, range(PICTURES)), 64, 0
    )
    evaluation = median_seconds(lambda: misc.accuracy(algorithm, loader, None, device), 1)
    return {"step": step, "evaluation": evaluation / PICTURES}


if __name__ == "__main__":
    _, checkout, work, device, *rest = sys.argv
    sys.path.append(checkout)
    print(
        json.dumps(
            resnet(device, *rest) if work == "resnet" else {n: update(n, device) for n in rest}
        )
    )
