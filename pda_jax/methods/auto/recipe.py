"""`auto`'s constants, which are the same for all data. docs/auto.md says what each is worth."""

from typing import NamedTuple

from pda_jax.ops.pure import Scalar


class Reading(NamedTuple):
    """One account of how the target came to differ from the source."""

    shift: Scalar  # The part of the gap between the domains' means that is taken away.
    hubs: Scalar  # How much a source row's vote loses for being near the whole target.
    complete: Scalar  # 1 if the classes have their shares in the source, and 0 if they are free.


READINGS = {
    "the class shares changed": Reading(shift=0.2, hubs=0.5, complete=0.0),
    "the domain moved and the shares changed": Reading(shift=1.0, hubs=0.0, complete=0.0),
    "the domain moved": Reading(shift=1.0, hubs=0.0, complete=1.0),
}


class Recipe(NamedTuple):
    """Being traced, the constants can be ablated cheaply."""

    # The metric.
    shrinkage: Scalar = 0.7  # Of the within-class covariance, toward its mean variance.
    target_covariance: Scalar = 2.0  # Its weight beside the source's.
    shift_doubt: Scalar = 20.0  # Discounts the direction in which the domains differ.
    column_doubt: Scalar = 2.5  # Discounts the columns in which they differ.
    lift: Scalar = 8.0  # The constant column's square, in mean squares of the other columns.
    # The votes.
    denoising: Scalar = 0.33  # How far a source row is drawn to its class's mean.
    sharpness: Scalar = 70.0  # Of a class's soft maximum over its source rows.
    hubs: Scalar = 1.0  # Scales `Reading.hubs`.
    own_centres: Scalar = 0.3  # Their weight beside the source's votes.
    pull: Scalar = 10.0  # The source's weight in a target class's centre, in rows.
    temperature: Scalar = 0.15  # Relative to the mean gap between the best class and the others.
    prior: Scalar = 1.0  # The power of the class prior.
    saturation: Scalar = 0.6  # The prior is flat above this fraction of a typical class's share.
    # The graph.
    anchoring: Scalar = 0.3  # How firmly a row as near the source as its neighbours keeps its vote.
    trust: Scalar = 0.4  # How much louder the rows that are near the source speak.
    # The weights of the labellings.
    odds: tuple[Scalar, Scalar, Scalar] = (0.0, -1.3, 0.0)  # Of the readings, as logarithms.
    parsimony: Scalar = 2.3  # The power of the displacement that a labelling implies.
    decisiveness: Scalar = 5.0  # The weight of its mean largest probability.
    completeness: Scalar = 1.0  # The power of the target's size, in the last reading's odds.
    # A row's probabilities are raised to `certainty * classes**0.1 / displacement**caution`.
    certainty: Scalar = 0.5
    caution: Scalar = 0.3
