"""The generative adversarial network with which Chen et al. draw LIME's neighbours."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import nn
from torch.nn.functional import logsigmoid

from swarmlens.checks import check_whole
from swarmlens.explain.samplers import BackgroundStats, Gaussian
from swarmlens.networks import mlp
from swarmlens.threads import one_thread

LATENT = 100  # random numbers behind each fake
BATCH = 64
COPIES = 4096
LEAKY = partial(nn.LeakyReLU, 0.2)
ADAM = partial(torch.optim.Adam, betas=(0.5, 0.999), fused=True)  # the usual momentum for GANs


@dataclass(frozen=True, eq=False)
class Gan:
    """A trained generator. As a sampler it ignores the state: it already belongs to one."""

    generator: nn.Module
    centre: np.ndarray
    spread: np.ndarray
    logits: np.ndarray  # the discriminator's: iterations x (real, fake) x BATCH

    def __call__(
        self, state: np.ndarray, background: BackgroundStats, count: int, rng: np.random.Generator
    ) -> np.ndarray:
        return self.sample(count, rng)

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Fakes, in the units of the training data."""
        with torch.no_grad(), one_thread():
            fakes = self.generator(torch.tensor(rng.standard_normal((count, LATENT), np.float32)))
        return np.asarray(self.centre + self.spread * fakes.numpy())

    def history(self) -> dict[str, np.ndarray]:
        """The discriminator's accuracy and both losses at each iteration."""
        real, fake = self.logits[:, 0], self.logits[:, 1]
        return {
            "accuracy": ((real > 0).mean(axis=1) + (fake <= 0).mean(axis=1)) / 2,
            "discriminator": (np.logaddexp(0, -real) + np.logaddexp(0, fake)).mean(axis=1) / 2,
            "generator": np.logaddexp(0, -fake).mean(axis=1),
        }


@one_thread()
@torch.enable_grad()
def train_gan(
    copies: np.ndarray, rng: np.random.Generator, iterations: int, rates: tuple[float, float]
) -> Gan:
    """Teach a generator to imitate `copies`, at its and the discriminator's `rates`."""
    data, centre, spread = _standardised(copies)
    varies = torch.tensor(spread > 0)  # a constant is not the generator's to learn
    random = torch.Generator().manual_seed(int(rng.integers(2**63)))
    generator = mlp((LATENT, 128, 128, 64, len(centre)), random, LEAKY, 2**0.5)
    discriminator = mlp((len(centre), 64, 32, 1), random, LEAKY, 2**0.5)
    adam_g = ADAM(generator.parameters(), rates[0])
    adam_d = ADAM(discriminator.parameters(), rates[1])
    logits = np.empty((iterations, 2, BATCH), np.float32)
    for iteration in range(iterations):
        real = data[torch.randint(len(data), (BATCH,), generator=random)]
        fake = generator(torch.randn(BATCH, LATENT, generator=random)) * varies
        # D is the sigmoid of a logit, and 1 - D is the sigmoid of minus that logit.
        judged = discriminator(torch.cat([real, fake.detach()])).view(2, BATCH)
        loss_d = -(logsigmoid(judged[0]) + logsigmoid(-judged[1])).mean() / 2
        _descend(loss_d, adam_d)
        loss_g = -logsigmoid(discriminator(fake)).mean()
        _descend(loss_g, adam_g)
        logits[iteration] = judged.detach().numpy()
    return Gan(generator, centre, spread, logits)


@dataclass(frozen=True)
class GanSampler:
    """Train a GAN on noisy copies of the state, then draw the neighbours from its generator."""

    noise: float = 1.0
    iterations: int = 600
    rates: tuple[float, float] = (5e-5, 1e-4)  # a faster generator collapses

    def train(
        self, state: np.ndarray, background: BackgroundStats, rng: np.random.Generator
    ) -> Gan:
        """The GAN of one state, to sample from more than once."""
        check_whole("iterations", self.iterations, 1)
        copies = Gaussian(self.noise)(state, background, COPIES, rng)
        return train_gan(copies, rng, self.iterations, self.rates)

    def __call__(
        self, state: np.ndarray, background: BackgroundStats, count: int, rng: np.random.Generator
    ) -> np.ndarray:
        return self.train(state, background, rng).sample(count, rng)


def _standardised(copies: np.ndarray) -> tuple[torch.Tensor, np.ndarray, np.ndarray]:
    """The copies at mean 0 and deviation 1, and the centre and spread that undo it."""
    stats = BackgroundStats(copies)
    varies = stats.scale > 0
    centre = np.where(varies, stats.mean, copies[0])
    data = np.where(varies, (copies - centre) / np.where(varies, stats.scale, 1), 0)
    return torch.tensor(data, dtype=torch.float32), centre, stats.scale


def _descend(loss: torch.Tensor, adam: torch.optim.Optimizer) -> None:
    """One step down the loss, for the one network that `adam` trains."""
    adam.zero_grad()
    loss.backward(inputs=adam.param_groups[0]["params"])
    adam.step()
