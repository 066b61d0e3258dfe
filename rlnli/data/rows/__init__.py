"""A table's rows into items: the roles of columns, labels, votes and platforms' layouts."""
