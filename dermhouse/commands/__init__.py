"""Each command is one method of `Warehouse`. The modules here wire the stages, which do not know each other."""

from .adapting import Adapting
from .auditing import Auditing
from .importing import Importing
from .maintaining import Maintaining
from .predicting import Predicting
from .searching import Searching
from .training import Training


class Warehouse(Auditing, Importing, Maintaining, Training, Adapting, Predicting, Searching):
    """A warehouse folder. The object holds no connection and no lock between calls.

    >>> warehouse = Warehouse("warehouse")
    >>> warehouse.ingest("clinic.xlsx", images="photos")
    >>> warehouse.embed()
    >>> warehouse.analyze()
    >>> warehouse.sql("FROM tone_gap")
    """
