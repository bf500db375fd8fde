"""inside_theirs.py DEVICE DATA_DIR CHECKOUT: DomainBed's side of the timings in steps.py."""

import sys

import torch
from peer import use_local_weights
from stopwatch import BATCH, DOMAINS, PHOTO_BATCH, PICTURES, Work, serve


def updates(name: str) -> Work:
    from domainbed import algorithms, hparams_registry

    hparams = hparams_registry.default_hparams(name, "RotatedMNIST") | {"batch_size": BATCH}
    algorithm = getattr(algorithms, name)((1, 28, 28), 10, DOMAINS, hparams).to(DEVICE)
    x, y = torch.rand(DOMAINS, BATCH, 1, 28, 28), torch.randint(10, (DOMAINS, BATCH))
    batches = list(zip(x.to(DEVICE), y.to(DEVICE), strict=True))
    return lambda: [algorithm.update(batches), algorithm.update(batches)]


def resnet(work: str) -> Work:
    from bench import PUBLISHED
    from domainbed import algorithms, datasets, hparams_registry
    from domainbed.lib import misc
    from domainbed.lib.fast_data_loader import FastDataLoader, InfiniteDataLoader

    hparams = hparams_registry.default_hparams("ERM", "PACS") | PUBLISHED
    target, *sources = datasets.PACS(DATA_DIR, [0], hparams)
    algorithm = algorithms.ERM((3, 224, 224), 7, DOMAINS, hparams).to(DEVICE)
    if work == "step":
        batches = zip(*(InfiniteDataLoader(s, None, PHOTO_BATCH, 0) for s in sources), strict=True)
        return lambda: algorithm.update([(x.to(DEVICE), y.to(DEVICE)) for x, y in next(batches)])
    # It has no feature extraction, so its evaluation pass stands for that too.
    loader = FastDataLoader(torch.utils.data.Subset(target, range(PICTURES)), 64, 0)
    return lambda: misc.accuracy(algorithm, loader, None, DEVICE)


if __name__ == "__main__":
    _, DEVICE, DATA_DIR, checkout = sys.argv
    sys.path.append(checkout)
    use_local_weights()
    serve(lambda name: resnet(name) if name.islower() else updates(name))
