"""Continuous measures, which move with any change to training or to the splits."""


def source_loss(algorithm, passes):
    held_out = passes.source(algorithm.on_source, "val")
    return algorithm.task.loss(held_out.x, held_out.y)


def output_size(algorithm, passes):
    return passes.source(algorithm, "train").x.abs().mean()
