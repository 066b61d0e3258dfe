"""CSV, TSV, JSON, Parquet and Excel files into rows."""
