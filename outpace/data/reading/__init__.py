"""From a file's bytes to figures by date and asset.

`text`, `workbooks` and `documents` give grids of cells. `rows` and `tables` find the tables in a
grid, and `choosing` picks one. `parts` sorts its columns, `layouts` finds its assets, and `labels`,
`numbers`, `series` and `figures` read its cells.
"""
