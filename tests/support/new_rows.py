"""Rows for a trained table's model: as they are read, and as they are then typed."""

from trialbook.data.conform import conform
from trialbook.data.loading import frame_of, read_new_rows
from trialbook.io.options import ReadOptions


def rows_for(table, source, **options):
    (grid,) = read_new_rows(source, ReadOptions(**options), table.header, table.target)
    return frame_of(grid)


def conformed_frame(rows, columns):
    frame = conform(rows, columns)[0].to_frame()
    for name, values in frame.select_dtypes("category").items():
        frame[name] = values.cat.reorder_categories(sorted(values.cat.categories))
    return frame
