"""From a file's bytes to figures by date and asset.

`text`, `workbooks` and `documents` give grids of cells. `tables` finds the tables in a grid,
`layouts` finds the assets in a table, and `labels` and `numbers` read its cells.
"""
