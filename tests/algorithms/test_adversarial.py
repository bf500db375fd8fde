"""Each side of each adversarial game against its paper's formula, in value and in gradient."""

import math
import statistics

import pytest
import torch
from helpers import fixed
from helpers.adapting import batch_of, build, take_step
from helpers.runs import job_for
from torch import nn
from torch.nn import functional as F

IMAGE = (1, 8, 8)
SMALL_GAN = {"algorithm.width": 4, "algorithm.blocks": 1}


def model():
    return nn.Sequential(nn.Flatten(), nn.Linear(math.prod(IMAGE), 6), nn.Tanh())


def algorithm_of(name, classes=3, **given):
    given = (SMALL_GAN if name.startswith("cyc") else {}) | given
    return build(job_for(name, setting="adaptation", **given).config, model, IMAGE, classes)


class Game:
    """An algorithm with unlike weights in all its parts, whose steps are recorded and not taken."""

    def __init__(self, name, **given):
        torch.manual_seed(0)
        self.algorithm = algorithm_of(name, **given).double()
        with torch.no_grad():
            for parameter in self.algorithm.parameters():
                parameter += 0.1 * torch.randn_like(parameter)
        self.algorithm.progress.fill_(0.2)
        self.source, self.target = (fixed.numbers(key, 4, *IMAGE).abs() for key in (1, 2))
        self.y = torch.tensor([0, 1, 2, 1])

    def steps(self, stage):
        """The loss that each optimizer would minimise."""
        losses = {}

        def minimise(loss, *names):
            losses.update(dict.fromkeys(names or self.algorithm.optimisers, loss))
            return loss.detach()

        self.algorithm.minimise = minimise
        (update,) = (one.update for one in self.algorithm.stages() if one.name == stage)
        update(batch_of(self.source, self.y, self.target))
        return losses

    def check(self, stage, *, values=True, **expected):
        """`expected` gives each optimizer's modules and their loss."""
        losses = self.steps(stage)
        assert losses.keys() == expected.keys()
        for name, (modules, loss) in expected.items():
            parameters = [p for module in modules for p in module.parameters()]
            assert set(self.algorithm.optimisers[name].parameters) == set(parameters)
            ours, theirs = (
                torch.autograd.grad(one, parameters, retain_graph=True)
                for one in (losses[name], loss)
            )
            torch.testing.assert_close(ours, theirs)
            assert not values or losses[name].item() == pytest.approx(loss.item())


def distance(first, second):
    """Between images whose pixels have been spread from [0, 1] to [-1, 1]."""
    return ((2 * first - 1) - (2 * second - 1)).abs().mean()


def log_d(discriminator, z):
    return discriminator(z).sigmoid().log().mean()


def log_not_d(discriminator, z):
    return (1 - discriminator(z).sigmoid()).log().mean()


def domain_loss(discriminator, source, target):
    return -(log_d(discriminator, source) + log_not_d(discriminator, target)) / 2


def outer(own, z):
    return torch.stack([torch.outer(own.head(one).softmax(0).detach(), one).flatten() for one in z])


def projected(own, z):
    p = own.head(z).softmax(1).detach()
    return torch.einsum("bi,im,bk,km->bm", z, own.from_features, p, own.from_classes) / 32


@pytest.mark.parametrize(
    ("name", "given", "seen", "ramp"),
    [
        ("dann", {}, lambda _, z: z, 2 / (1 + math.exp(-2)) - 1),
        ("dann", {"ramp_steps": 40}, lambda _, z: z, 2 / (1 + math.exp(-20 / 40)) - 1),
        ("dann", {"ramp_steps": 0}, lambda _, z: z, 1),
        ("cdan", {}, outer, 2 / (1 + math.exp(-2)) - 1),
        ("cdan", {"randomized": True}, projected, 2 / (1 + math.exp(-2)) - 1),
    ],
)
def test_reversal_scales_only_the_encoders_gradient(name, given, seen, ramp):
    given = {f"algorithm.{key}": value for key, value in given.items()}
    game = Game(name, steps=100, algorithm__penalty_weight=3.0, **given)
    own = game.algorithm
    source, target = own.featurizer(game.source), own.featurizer(game.target)
    domain = domain_loss(own.discriminator, seen(own, source), seen(own, target))
    network = F.cross_entropy(own.head(source), game.y) - 3 * ramp * domain
    game.check(
        "train",
        values=False,
        network=([own.featurizer, own.head], network),
        discriminator=([own.discriminator], domain),
    )


def test_confusion_is_the_cross_entropy_against_a_coin():
    game = Game("dann", algorithm__encoder_loss="confusion", algorithm__ramp_steps=0)
    own = game.algorithm
    source, target = own.featurizer(game.source), own.featurizer(game.target)
    logits = own.discriminator(torch.cat([source, target]))
    coin = F.binary_cross_entropy_with_logits(logits, torch.full_like(logits, 0.5))
    game.check(
        "train",
        network=([own.featurizer, own.head], F.cross_entropy(own.head(source), game.y) + coin),
        discriminator=([own.discriminator], domain_loss(own.discriminator, source, target)),
    )


@pytest.mark.parametrize("aligns", ["features", "outputs"])
def test_addas_target_encoder_inverts_the_label(aligns):
    game = Game("adda", algorithm__aligns=aligns)
    own = game.algorithm
    source, target = own.featurizer(game.source), own.target_featurizer(game.target)
    learner = [own.featurizer, own.head], F.cross_entropy(own.head(source), game.y)
    game.check("source", source=learner)
    encoder = [own.target_featurizer]
    if aligns == "outputs":
        source, target = own.head(source), own.target_head(target)
        encoder.append(own.target_head)
        assert torch.equal(own(game.target), target)
    game.check(
        "adapt",
        discriminator=([own.discriminator], domain_loss(own.discriminator, source, target)),
        target=(encoder, -log_d(own.discriminator, target)),
    )


@pytest.mark.parametrize(
    ("name", "given"), [("adda", {"algorithm.aligns": "outputs"}), ("cycada", {})]
)
def test_the_target_network_starts_as_the_sources(name, given):
    game = Game(name, **given)
    own = game.algorithm
    own.stages()[-1].before(None)
    assert torch.equal(own(game.target), own.head(own.featurizer(game.target)))


@pytest.mark.parametrize(
    ("name", "is_semantic", "weight"), [("cyclegan", False, 1), ("cycada", True, 2)]
)
def test_translation_is_a_least_squares_game_with_a_cycle(name, is_semantic, weight):
    game = Game(name, algorithm__cycle_weight=7.0, algorithm__identity_weight=2.0)
    own, x, t = game.algorithm, game.source, game.target
    g, f, (d_source, d_target) = own.to_target, own.to_source, own.critics
    generators = weight * (d_target(g(x)) - 1).square().mean()
    generators += (d_source(f(t)) - 1).square().mean()
    generators += 7 * (distance(f(g(x)), x) + distance(g(f(t)), t))
    generators += 2 * (distance(g(t), t) + distance(f(x), x))
    classifier = nn.Sequential(own.featurizer, own.head)
    if is_semantic:
        generators += F.cross_entropy(classifier(g(x)), game.y)
        generators += F.cross_entropy(classifier(f(t)), classifier(t).argmax(1))
    critics = (d_target(t) - 1).square().mean() + d_target(g(x)).square().mean()
    critics += (d_source(x) - 1).square().mean() + d_source(f(t)).square().mean()
    game.check("translation", generators=([g, f], generators), critics=([own.critics], critics / 2))
    game.check("classifier", classifier=([classifier], F.cross_entropy(classifier(g(x)), game.y)))


def fixed_translation(name):
    """CycleGAN's released code has an identity weight of half the cycle's, and CyCADA's none."""
    game = Game(name, algorithm__identity_weight=5.0 if name == "cyclegan" else 0.0)
    own = game.algorithm
    networks = [own.to_target, own.to_source, own.critics, own.featurizer, own.head]
    fixed.fill(p for network in networks for p in network.parameters())
    return game


@pytest.mark.parametrize(
    ("name", "generators", "critics"),
    [
        ("cyclegan", (94.2220686, 120.726211), (42.3222987, 114.098616)),
        ("cycada", (112.219171, 206.856267), (42.3222987, 114.098616)),
    ],
)
def test_translation_has_the_losses_of_the_authors_code(name, generators, critics):
    """Each loss and its gradient's norm, by jhoffman/pytorch-CycleGAN-and-pix2pix on these nets."""
    game = fixed_translation(name)
    losses = game.steps("translation")
    for side, expected in {"generators": generators, "critics": critics}.items():
        gradients = torch.autograd.grad(losses[side], game.algorithm.optimisers[side].parameters)
        norm = torch.nn.utils.get_total_norm(gradients)
        assert (losses[side].item(), norm.item()) == pytest.approx(expected)


@pytest.mark.parametrize("sign", [1, -1])
def test_cycadas_target_network_learns_only_from_a_good_discriminator(sign):
    game = Game("cycada")
    own = game.algorithm
    own.discriminator = nn.Linear(3, 1).double()
    with torch.no_grad():
        own.target_head.bias -= 10
        own.discriminator.weight.fill_(sign / 3)
        own.discriminator.bias.fill_(5 * sign)
    source = own.head(own.featurizer(own.to_target(game.source)))
    target = own.target_head(own.target_featurizer(game.target))
    expected = {
        "discriminator": ([own.discriminator], domain_loss(own.discriminator, source, target))
    }
    if sign > 0:
        network = [own.target_featurizer, own.target_head]
        expected["target"] = network, -log_d(own.discriminator, target)
    game.check("adapt", **expected)


def test_cycada_logs_its_discriminators_accuracy_even_with_no_threshold():
    game = Game("cycada", algorithm__least_accuracy=0.0)
    assert 0 <= game.algorithm.adapt(batch_of(game.source, game.y, game.target))["accuracy"] <= 1


@pytest.mark.parametrize(
    ("name", "stage", "lr", "beta", "decay"),
    [
        ("adda", "source", 1e-3, 0.9, 2.5e-5),
        ("adda", "target", 2e-4, 0.5, 0),
        ("adda", "discriminator", 2e-4, 0.5, 0),
        ("cycada", "source", 1e-3, 0.5, 0),
        ("cycada", "generators", 2e-4, 0.5, 0),
        ("cycada", "critics", 2e-4, 0.5, 0),
        ("cycada", "classifier", 1e-4, 0.9, 0),
        ("cycada", "target", 1e-5, 0.9, 0),
        ("cycada", "discriminator", 1e-5, 0.9, 0),
    ],
)
def test_each_adam_is_the_authors_halfway_through_its_stage(name, stage, lr, beta, decay):
    optimiser = algorithm_of(name, dataset="mnist_to_usps").optimisers[stage]
    optimiser.set_progress(50, 100)
    (group,), config = optimiser.inner.param_groups, optimiser.config
    first_beta = config.betas[0] if config.betas else config.momentum
    found = config.optimizer, group["lr"], first_beta, config.weight_decay
    assert found == pytest.approx(("adam", lr, beta, decay))


def test_a_discriminator_with_batch_norm_still_sees_a_shift():
    game = Game("dann", algorithm__discriminator="batch_norm")
    own, source = game.algorithm, torch.randn(16, *IMAGE).double() / 10
    batch = batch_of(source, torch.zeros(16).long(), source + 1)
    own.penalty_weight = 0.0
    assert min(take_step(own, step, batch)["domain_loss"] for step in range(5)) < 0.3


def greys(count, brighter):
    """The class is the brightness. At 1, a dark target image is as bright as a bright source's."""
    y = torch.arange(count) % 2
    level = 0.2 + 0.3 * (y + brighter)
    return level.view(-1, 1, 1, 1) + 0.03 * torch.randn(count, *IMAGE), y


def accuracy(name, brighter, seed=0, **given):
    torch.manual_seed(seed)
    algorithm = algorithm_of(name, classes=2, steps=300, **given)
    for stage in algorithm.stages():
        if stage.before:
            stage.before(None)
        for step in range(stage.steps):
            for optimizer in algorithm.optimisers.values():
                optimizer.set_progress(step, stage.steps)
            stage.update(batch_of(*greys(8, 0), greys(8, brighter)[0]))
    x, y = greys(200, brighter)
    return (algorithm.eval()(x).argmax(dim=1) == y).float().mean().item()


def test_cyclegan_beats_source_only_on_brighter_images():
    assert accuracy("erm", 1, lr=0.01) < 0.6
    given = {"algorithm.gan_lr": 3e-3, "algorithm.cycle_weight": 1.0}
    assert accuracy("cyclegan", 1, lr=0.01, **given) > 0.9


def test_cycada_beats_source_only_on_somewhat_brighter_images():
    """A translation that keeps the source classifier's answer could not go all the way."""
    assert accuracy("erm", 0.6, lr=3e-3) < 0.6
    scores = [accuracy("cycada", 0.6, seed, lr=3e-3, algorithm__adapt_lr=3e-3) for seed in range(3)]
    assert statistics.median(scores) > 0.9
