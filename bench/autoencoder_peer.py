"""Trains Sotto's autoencoder in PyTorch, for the benchmark.

The request "load" reads the TF-IDF vectors at the path given, as little-endian
words: the numbers of texts and of words, each text's length, then each entry's
index and value. It takes 1 for the paper's recipe or 0 for the default one. The
requests "bag" and "dense" take a number of epochs, train with that kind of first
layer, and return the held-out loss. Both start at random, which changes no work.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from peer import serve
from torch import Tensor
from torch.nn import functional as fn


@dataclass
class Recipe:
    """What differs between the recipes."""

    width: int
    outputs: int | None
    batch: int
    dropout: float
    rate: float
    output_rate: float
    reconstruction: float
    paper: bool


RECIPES = [
    Recipe(256, 2048, 256, 0.5, 0.03, 0.5, 0.01, paper=False),
    Recipe(128, None, 64, 0.1, 0.01, 0.01, 1, paper=True),
]
TEMPERATURE = 0.1

# A first layer takes weights, the number of texts, and each entry's text, word and value.
FirstLayer = Callable[[Tensor, int, Tensor, Tensor, Tensor], Tensor]


def bag(weights: Tensor, n: int, text: Tensor, word: Tensor, value: Tensor) -> Tensor:
    """Add up the rows of each text's words."""
    starts = torch.searchsorted(text, torch.arange(n))
    return fn.embedding_bag(word, weights, starts, mode="sum", per_sample_weights=value)


def dense(weights: Tensor, n: int, text: Tensor, word: Tensor, value: Tensor) -> Tensor:
    """Multiply by the texts as a dense matrix."""
    return torch.zeros(n, len(weights)).index_put_((text, word), value) @ weights


class Network:
    """One layer each way, with a contrast and Adagrad by rows unless it is the paper's."""

    def load(self, recipe: int) -> list[float]:
        """Read the texts, and start anew."""
        self.recipe = r = RECIPES[recipe]
        data = torch.from_numpy(np.fromfile(sys.argv[1], dtype="<i4"))
        texts, words = int(data[0]), int(data[1])
        self.lengths = data[2 : 2 + texts].long()
        self.starts = self.lengths.cumsum(0) - self.lengths
        self.words = data[2 + texts :: 2].long()
        self.values = data[3 + texts :: 2].contiguous().view(torch.float32)
        self.first = torch.empty(words, r.width).uniform_(-1, 1) / words**0.5
        self.last = torch.nn.Linear(r.width, min(r.outputs or words, words))
        self.squares = [torch.zeros(words) for _ in range(3)]
        return []

    def train(self, epochs: int, layer: FirstLayer) -> list[float]:
        """Train, and measure the held-out texts after each epoch."""
        texts, batch = len(self.lengths), self.recipe.batch
        held = min(max(texts // 20, 1), 512)
        for _ in range(epochs):
            order = held + torch.randperm(texts - held)
            for chosen in order.tensor_split(-(-len(order) // batch)):
                self.step(chosen, layer)
            with torch.no_grad():
                parts = torch.split(torch.arange(held), batch)
                loss = sum(float(self.loss(p, layer)[0]) * len(p) for p in parts) / held
        return [loss]

    def loss(self, chosen: Tensor, layer: FirstLayer) -> tuple[Tensor, Tensor, Tensor]:
        """Return the mean loss, the words that it used, and their rows of the first layer."""
        r, n = self.recipe, len(chosen)
        text, word, value = self.entries(chosen)
        targets = torch.zeros(n, self.last.out_features)
        rebuilt = word < self.last.out_features
        targets[text[rebuilt], word[rebuilt]] = 1

        parts = n if r.paper else 2 * n
        if not r.paper:
            text, word, value = (
                torch.cat([text, text + n]),
                word.repeat(2),
                value.repeat(2),
            )
        kept = (torch.rand(len(word)) >= r.dropout).nonzero()[:, 0]
        text, word, value = text[kept], word[kept], value[kept]
        value *= torch.zeros(parts).index_add_(0, text, value * value).rsqrt()[text]
        # Only these rows get a gradient, as in Sotto.
        used, word = torch.unique(word, return_inverse=True)
        rows = self.first.index_select(0, used).requires_grad_()
        codes = layer(rows, parts, text, word, value)

        logits = self.last(codes[:n])
        loss = fn.binary_cross_entropy_with_logits(logits, targets, reduction="sum")
        loss = loss * (r.reconstruction / n)
        if not r.paper:
            units = fn.normalize(codes)
            cosines = units[:n] @ units[n:].T
            loss = loss + fn.cross_entropy(cosines / TEMPERATURE, torch.arange(n))
        return loss, used, rows

    def entries(self, chosen: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the place in the batch, the word and the value of the texts' entries."""
        lengths = self.lengths[chosen]
        text = torch.repeat_interleave(lengths)
        shifts = self.starts[chosen] - (lengths.cumsum(0) - lengths)
        at = torch.arange(len(text)) + shifts[text]
        return text, self.words[at], self.values[at]

    def step(self, chosen: Tensor, layer: FirstLayer) -> None:
        """Descend one batch's loss."""
        r, weight, bias = self.recipe, self.last.weight, self.last.bias
        loss, used, rows = self.loss(chosen, layer)
        gradients = torch.autograd.grad(loss, [rows, weight, bias])
        with torch.no_grad():
            if not r.paper:
                outputs = torch.arange(len(bias))
                for at, squares, gradient in zip(
                    [used, outputs, outputs], self.squares, gradients, strict=True
                ):
                    by_row = gradient.view(len(at), -1)
                    squares.index_add_(
                        0, at, torch.linalg.vector_norm(by_row, dim=1) ** 2
                    )
                    by_row *= (squares[at] + 1e-12).rsqrt()[:, None]
            self.first.index_copy_(0, used, rows.add_(gradients[0], alpha=-r.rate))
            weight.add_(gradients[1], alpha=-r.output_rate)
            bias.add_(gradients[2], alpha=-r.rate)


def main() -> None:
    """Answer requests until standard input ends."""
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    network = Network()
    serve(
        f"PyTorch {torch.__version__}",
        {
            "load": network.load,
            "bag": lambda epochs: network.train(epochs, bag),
            "dense": lambda epochs: network.train(epochs, dense),
        },
    )


if __name__ == "__main__":
    main()
