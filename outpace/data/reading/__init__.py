"""From a file's bytes to figures by date and asset.

1. `decoding` with `delimited` or `json_forms`, or else `workbooks` or `dataframes`, gives a `grid`.
2. `rows` and `tables` find the tables in it, and `choosing` picks one.
3. `headers` names the columns, `columns` sorts them, and `layouts` and `tickers` find the assets.
4. `timeline` dates the rows, by `date_forms` and `time_zones`; `figures` reads the `numbers`.
"""
