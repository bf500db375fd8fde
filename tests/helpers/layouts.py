"""Small data sets on disk, in the layouts that the readers expect."""

import bz2
import gzip

import numpy as np
from PIL import Image
from scipy.io import savemat

from dabench.acquisition import digits


def write_image(path, colour=(200, 30, 30), size=(16, 16), **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    noise = np.random.RandomState(len(str(path.name))).randint(20, size=(size[1], size[0], 3))
    Image.fromarray((noise + colour).astype(np.uint8)).save(path, **options)
    return path


def write_image_tree(root, domains, classes=("cat", "dog"), each=5):
    """Each class has a colour of its own."""
    for domain in domains:
        for number, name in enumerate(classes):
            for index in range(each):
                write_image(root / domain / name / f"{index}.jpg", np.roll((200, 30, 30), number))
    return root


def write_mnist(root, compress=False, count=40):
    x, y = (array[:: 5000 // count] for array in digits.embedded())
    (root / "MNIST/raw").mkdir(parents=True)
    for part in ("train", "t10k"):
        for name, header, array in (
            ("images-idx3", [2051, count, 28, 28], x),
            ("labels-idx1", [2049, count], y),
        ):
            data = np.array(header, ">u4").tobytes() + array.astype(np.uint8).tobytes()
            path = root / f"MNIST/raw/{part}-{name}-ubyte{'.gz' * compress}"
            path.write_bytes(gzip.compress(data) if compress else data)
    return root


def write_pairs(root):
    """A small copy of each collection, in its real layout."""
    root, random = write_mnist(root), np.random.RandomState(0)
    for folder in ("USPS", "SVHN", "SynthDigits"):
        (root / folder).mkdir()
    values = " ".join(f"{n}:{-1 if n > 1 else 1}" for n in range(1, 257))
    for name in ("usps.bz2", "usps.t.bz2"):
        (root / "USPS" / name).write_bytes(
            bz2.compress("".join(f"{n % 10 + 1} {values}\n" for n in range(40)).encode())
        )
    for part in ("train", "test"):
        arrays = {
            "X": random.randint(256, size=(32, 32, 3, 40), dtype=np.uint8),
            "y": np.arange(40)[:, None] % 10 + 1,
        }
        savemat(root / f"SVHN/{part}_32x32.mat", arrays)
        savemat(root / f"SynthDigits/synth_{part}_32x32.mat", arrays)
        for n in range(40):
            write_image(root / f"mnist_m/mnist_m_{part}/{n:08}.png", size=(32, 32))
        (root / f"mnist_m/mnist_m_{part}_labels.txt").write_text(
            "".join(f"{n:08}.png {n % 10}\r\n" for n in range(40))
        )
    for n in range(43):
        write_image(root / f"synthetic_data/train/{n}.png", size=(40, 40))
        write_image(root / f"GTSRB/Final_Training/Images/{n:05}/00000_00000.ppm", size=(29 + n, 30))
        write_image(root / f"GTSRB/Final_Test/Images/{n:05}.ppm", size=(50, 48))
    (root / "synthetic_data/train_labelling.txt").write_text(
        "".join(f"train/{n}.png {n} 0.4\n" for n in range(43))
    )
    answers = "".join(f"{n:05}.ppm;50;48;5;5;45;43;{42 - n}\n" for n in range(43))
    (root / "GTSRB/GT-final_test.csv").write_text(
        "Filename;Width;Height;Roi.X1;Roi.Y1;Roi.X2;Roi.Y2;ClassId\n" + answers
    )
    write_image(root / "BSR/BSDS500/data/images/train/1.jpg", size=(321, 481))
    (root / "BSR/BSDS500").rename(root / "BSDS500")
    return root


def write_random_weights(path):
    """A backbone's weights that follow from NumPy's generator, whatever timm's initialisation."""
    import timm
    import torch
    from safetensors.torch import save_file

    random, weights = np.random.RandomState(0), timm.create_model("resnet10t").state_dict()
    for name, tensor in sorted(weights.items()):
        if tensor.ndim > 1:
            tensor.copy_(torch.from_numpy(random.randn(*tensor.shape)) / tensor[0].numel() ** 0.5)
        elif name.endswith("weight"):
            tensor.fill_(1.0)
    save_file(weights, path)
    return path


def write_vectors(root, separation=2.0, domains="abc"):
    """Two classes of vectors, in one file for each domain."""
    root.mkdir(parents=True, exist_ok=True)
    for number, name in enumerate(domains):
        random, y = np.random.RandomState(number), np.arange(100) % 2
        np.savez(root / f"{name}.npz", x=random.randn(100, 6) + separation * y[:, None], y=y)
    return root
