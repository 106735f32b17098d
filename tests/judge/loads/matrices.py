"""Linear algebra on OpenBLAS, and some of numpy's own loops."""

import sys
from pathlib import Path

import numpy

generator = numpy.random.default_rng(1)


def algebra(size: int) -> object:
    a = generator.standard_normal((size, size))
    single, both = a.astype("f4"), a[:100, :100] * (1 + 2j)
    return a @ a, single @ single, both @ both, a @ a[0], numpy.linalg.solve(a, a[0])


def spectra(size: int) -> object:
    a = generator.random((size, size))
    return numpy.linalg.svd(a), numpy.fft.fft2(numpy.exp(a)), numpy.sort(a, axis=None)


Path(sys.argv[1]).write_text("started")
for _ in range(100_000):
    algebra(300)
    spectra(60)
