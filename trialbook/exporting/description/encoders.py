"""A `Preparation` in a graph: the inputs become the matrix that a member was fitted on."""

from functools import singledispatch

import numpy as np

from trialbook.exporting.description.graph import Table, Tensor, side_by_side
from trialbook.exporting.description.inputs import Inputs
from trialbook.features.arithmetic import LARGEST, ArithmeticEncoder
from trialbook.features.categories import CategoryEncoder
from trialbook.features.encoder import Encoder
from trialbook.features.numbers import NumberEncoder
from trialbook.features.plain import PlainEncoder
from trialbook.features.preparation import Preparation
from trialbook.features.target_means import TargetMeanEncoder


def prepared(preparation: Preparation, inputs: Inputs) -> Tensor:
    dtype = np.float32 if preparation.encoding.kind == "native" else np.float64
    blocks = [encoded(encoder, inputs).astype(dtype) for encoder in preparation.encoders]
    return side_by_side(blocks) if blocks else inputs.zeros()


@singledispatch
def encoded(encoder: Encoder, inputs: Inputs) -> Tensor:
    """Give what the encoder's `transform` gives."""
    raise NotImplementedError(type(encoder).__name__)


def can_be_exported(encoder: Encoder) -> bool:
    return type(encoder) in encoded.registry


@encoded.register
def _numbers(encoder: NumberEncoder, inputs: Inputs) -> Tensor:
    values = inputs.numbers(encoder.numbers)
    extreme = [values < encoder.fences[0], values > encoder.fences[1]]
    for side in (0, 1):
        values = values.replaced(extreme[side], encoder.stand_ins[side])
    if encoder.limits is not None:
        values = values.clip(*encoder.limits)
    if encoder.scaled:
        values = values.replaced(values.is_nan(), encoder.medians)
    count = len(encoder.numbers)
    scaled = (values - encoder.means[:count]) / encoder.scales[:count]
    if encoder.soft_clip:
        third = scaled.clip(-1e9, 1e9) / 3
        scaled = scaled / (third * third + 1).apply("Sqrt")
    blocks = [scaled]
    if encoder.degree > 1:
        # A term of a lower degree is filled up with a column of ones.
        factors = [[*term, *[count] * (encoder.degree - len(term))] for term in encoder.terms]
        padded = side_by_side([scaled, inputs.zeros() + 1])
        products = padded.columns(factors).reduced("Prod", axis=2, keep=False)
        blocks.append((products - encoder.means[count:]) / encoder.scales[count:])
    if encoder.bins.size:
        which, starts, widths = encoder.bins
        blocks.append(((values.columns(which) - starts) / widths).clip(0, 1) - 0.5)
    if encoder.flags:
        flags = side_by_side(extreme).columns([side * count + at for side, at in encoder.flags])
        blocks.append(flags.astype(float))
    return side_by_side(blocks)


@encoded.register
def _arithmetic(encoder: ArithmeticEncoder, inputs: Inputs) -> Tensor:
    values = inputs.numbers(encoder.numbers)
    firsts, seconds = np.transpose(encoder.pairs)
    a = values.columns(firsts)
    b = values.columns(seconds)
    ratios = (a / b).replaced(b.equals(0), np.nan)
    return side_by_side([a + b, a - b, a * b, ratios]).clip(-LARGEST, LARGEST).astype(np.float32)


@encoded.register
def _categories(encoder: CategoryEncoder, inputs: Inputs) -> Tensor:
    if not encoder.one_hot:
        return inputs.tabulated(list(encoder.levels), encoder.transform)
    owners = np.arange(len(encoder.levels)).repeat(encoder.widths)
    own_codes = np.concatenate([np.arange(width) for width in encoder.widths])
    return _codes(encoder, inputs).columns(owners).equals(own_codes)


@encoded.register
def _target_means(encoder: TargetMeanEncoder, inputs: Inputs) -> Tensor:
    categories = CategoryEncoder(encoder.levels, encoder.missing_level, False)
    codes = _codes(categories, inputs)
    base = int(categories.widths.max())
    first = codes.columns([term[0] for term in encoder.terms])
    last = codes.columns([term[-1] for term in encoder.terms])
    keys = (first * base + last).replaced((first < 0).apply("Or", last < 0), -1)
    terms, own_keys = np.divmod(encoder.keys, base**2)
    tables = [
        Table(own_keys[terms == term], encoder.values[np.append(terms == term, True)])
        for term in range(len(encoder.terms))
    ]
    return keys.graph.by_column(keys, tables).reshaped(len(encoder.features))


@encoded.register
def _plain(encoder: PlainEncoder, inputs: Inputs) -> Tensor:
    blocks = [inputs.numbers(encoder.numbers)] if encoder.numbers else []
    if encoder.levels:
        blocks.append(_codes(encoder.categories, inputs).astype(float))
    return side_by_side(blocks) if blocks else inputs.zeros()


def _codes(encoder: CategoryEncoder, inputs: Inputs) -> Tensor:
    return inputs.tabulated(
        list(encoder.levels), lambda rows: encoder.codes(rows).T.astype(np.int64)
    )
