"""Domain-adversarial training against an unlabelled target.

With `reversal` (Ganin et al. 2016, arXiv 1505.07818) the encoder ascends the discriminator's
loss; with `confusion` (Tzeng et al. 2015, arXiv 1510.02192) it aims for a 50/50 answer. The
weight scales only the encoder's side: the discriminator always learns at full strength.
"""

from torch import Tensor

from dabench.algorithms.base import Algorithm, AlgorithmSetup, Optimizer, Stats
from dabench.algorithms.common import adversary
from dabench.algorithms.common.alignment import encode
from dabench.data.batch import Batch


class AdaptingDANN(Algorithm):
    def __init__(self, setup: AlgorithmSetup, penalty_weight: float, encoder_loss: str) -> None:
        super().__init__(setup)
        self.penalty_weight, self.encoder_loss = penalty_weight, encoder_loss
        self.discriminator = adversary.discriminator_for(self.featurizer, self.seen_width())

    def seen_width(self) -> int:
        return self.featurizer.width

    def seen(self, z: Tensor) -> Tensor:
        """What the discriminator reads."""
        return z

    def make_optimisers(self) -> dict[str, Optimizer]:
        return {
            "network": self.optimiser_for(self.featurizer, self.head),
            "discriminator": self.optimiser_for(self.discriminator),
        }

    def update(self, batch: Batch) -> Stats:
        encoded = encode(self, batch)
        seen = self.seen(encoded.source), self.seen(encoded.target)
        weight = self.penalty_weight * adversary.ramp(self.progress)
        if self.encoder_loss == "reversal":
            logits = (self.discriminator(adversary.gradient_reversal(z, weight)) for z in seen)
            domain = adversary.domain_loss(*logits)
            self.minimise(encoded.supervised + domain)
        else:
            domain = adversary.domain_loss(*(self.discriminator(z.detach()) for z in seen))
            self.minimise(domain, "discriminator")
            confusion = adversary.confusion_loss(*map(self.discriminator, seen))
            self.minimise(encoded.supervised + weight * confusion, "network")
        return {"loss": encoded.supervised.detach(), "domain_loss": domain.detach()}
