"""What the generators of kernels share: seeded choices and new names."""

import random


class Chooser:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.serial = 0

    def pick(self, *makers):
        chosen = self.random.choice(makers)
        return chosen() if callable(chosen) else chosen

    def fresh(self, stem):
        self.serial += 1
        return f"{stem}{self.serial}"
