"""`auto`'s rule for new rows: the scores of their nearest rows of either domain."""

import jax
from jaxtyping import Array, Bool, Float, Int

from pda_jax.methods.auto.problem import Sample
from pda_jax.methods.auto.rounds import Metric
from pda_jax.methods.auto.views import Columns
from pda_jax.methods.models import NeighborModel, part
from pda_jax.ops import blocks, metric
from pda_jax.ops._linalg import padding
from pda_jax.ops._linalg.padding import resized
from pda_jax.ops.pure import pure


@part
class ViewEmbedding:
    """One of the views, then an affine map, then onto the sphere."""

    columns: Columns
    view: Int[Array, ""]
    projection: Float[Array, "d k"]
    offset: Float[Array, " k"]
    height: Float[Array, ""]

    def __call__(self, x: Float[Array, "m d"]) -> Float[Array, "m k+1"]:
        seen = jax.lax.switch(self.view, [lambda i=i: self.columns.views(x)[i] for i in range(3)])
        return metric.sphere(seen @ self.projection + self.offset, self.height)


@part
class SphereEmbedding:
    """The same in a model of format version 1, with a square root if `root` for a view."""

    root: Bool[Array, ""]
    mean: Float[Array, " d"]
    projection: Float[Array, "d k"]
    offset: Float[Array, " k"]
    height: Float[Array, ""]

    def __call__(self, x: Float[Array, "m d"]) -> Float[Array, "m k+1"]:
        x = metric.square_root(x, self.root) - self.mean
        return metric.sphere(x @ self.projection + self.offset, self.height)


@pure()
def _call(embed: ViewEmbedding, x: Array) -> Array:
    return blocks.map_rows(embed, x)


def build(
    columns: Columns,
    view: Int[Array, ""],
    basis: Float[Array, "d k"],
    learnt: Metric,
    sample: Sample,
    scores: Float[Array, "m c"],
    *domains: Array,
) -> tuple[NeighborModel, dict[str, Array]]:
    """Returns the model, and both whole domains in its metric. The first four may be padded.

    The source's rows, moved by the shift, are anchors too, so that a new row can get a class that
    the target lacked.
    """
    arrays, width = padding.namespace(), sample.x_source.shape[1]
    dims, learnt = min(width, basis.shape[1]), Metric(*map(arrays.asarray, learnt))
    projection = arrays.asarray(basis) @ learnt.whitener
    embeds = [
        ViewEmbedding(columns, view, projection, -centre @ learnt.whitener, learnt.source_height)
        for centre in (learnt.source_centre, learnt.target_centre)
    ]

    def place(embed: ViewEmbedding, x: Array) -> Array:
        parts = [_call(embed, block.rows) for block in blocks.cut(x, fit="whole")]
        places = arrays.asarray(blocks.join(parts, len(x)))
        return arrays.hstack([places[:, :dims], places[:, -1:]])

    anchors = [*map(place, embeds, (sample.x_source, sample.x_target))]
    details = {
        f"{name}_embedding": known if len(known) == len(x) else place(embed, x)
        for name, embed, x, known in zip(
            ("source", "target"), embeds, domains, anchors, strict=True
        )
    }
    # For the target, a source row's label is less sure than the target's own labels are.
    sure = 0.9 * scores.max(axis=1).mean()
    labels = sure * sample.onehot + (1 - sure) / scores.shape[1]
    columns = jax.tree.map(lambda x: arrays.asarray(x)[..., :width], columns)
    affine = resized(projection, width, dims), resized(embeds[1].offset, dims)
    embed = ViewEmbedding(columns, view, *affine, learnt.source_height)
    return NeighborModel(embed, arrays.vstack(anchors), arrays.vstack([labels, scores])), details
