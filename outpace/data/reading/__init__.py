"""From a file's bytes to figures by date and asset.

`text`, `workbooks` and `documents` give grids of cells. `tables` finds the tables in a grid,
`parts` sorts a table's columns, `layouts` finds its assets, and `labels` and `numbers` read its
cells.
"""
