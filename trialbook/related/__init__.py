"""Related tables → features of an entity at a cut-off, worked out in DuckDB.

sources.py     what the user gave → named tables, and `naming.py` for later ones
store.py       those tables, typed, in DuckDB; `sheets.py` for one that spans several sheets
keys.py        which columns link two tables
linking.py     the links → a `Layout` of views and histories (`layout.py`)
hindsight.py   which columns know what came later, with `late_columns.py` and `changed_columns.py`
catalogue.py   which features are worth working out
features.py    a feature's name and its SQL; the features at some cut-offs
design.py      all of that, as a model saves it
"""
