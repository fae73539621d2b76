"""Results in other tools' formats: CSV, COCO and IOHprofiler."""

from optarena.export.coco import write_coco
from optarena.export.csv import write_csv
from optarena.export.ioh import write_ioh

__all__ = ["write_coco", "write_csv", "write_ioh"]
