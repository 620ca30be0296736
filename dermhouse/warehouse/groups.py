"""Groups: the connected components of images over their links."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from .writer import Writer


def regroup(writer: Writer) -> None:
    """Name each group and each picture after its first image, so that the order of ingestion does not matter."""
    db = writer.db
    db.execute(
        """
        CREATE OR REPLACE TEMP TABLE ties AS
        SELECT cohort, image_id, same_picture, md5_number(link) AS link FROM _links
        QUALIFY count(*) OVER (PARTITION BY md5_number(link)) > 1;
        CREATE OR REPLACE TEMP TABLE nodes AS
        SELECT *, row_number() OVER (ORDER BY cohort, image_id) - 1 AS node
        FROM (SELECT DISTINCT cohort, image_id FROM ties)
        """
    )
    edges = db.execute(
        """
        SELECT node, min(node) OVER (PARTITION BY link) AS first, same_picture
        FROM ties JOIN nodes USING (cohort, image_id)
        """
    ).fetchnumpy()
    a, b, copies = (np.asarray(edges[name]) for name in ("node", "first", "same_picture"))
    n = int(a.max(initial=-1)) + 1
    pictures = _first_of_component(n, a[copies], b[copies])
    lone = np.bincount(pictures)[pictures] == 1
    firsts = {
        "node": np.arange(n),
        "of_group": _first_of_component(n, a, b),
        "of_picture": pa.array(pictures, mask=lone),
    }
    db.register("firsts", pa.table(firsts))
    db.execute(
        """
        DELETE FROM _groups;
        INSERT INTO _groups
        SELECT nodes.cohort, nodes.image_id, g.cohort || ':' || g.image_id, p.cohort || ':' || p.image_id
        FROM nodes JOIN firsts USING (node)
        JOIN nodes AS g ON g.node = of_group LEFT JOIN nodes AS p ON p.node = of_picture;
        DROP TABLE ties; DROP TABLE nodes
        """
    )
    db.unregister("firsts")


def _first_of_component(n: int, a: NDArray[np.integer], b: NDArray[np.integer]) -> NDArray[np.integer]:
    _, components = connected_components(coo_array((np.ones(len(a), bool), (a, b)), (n, n)), directed=False)
    return np.unique(components, return_index=True)[1][components]
