"""What commands are made of: their base classes, the flags that they share, and the parser."""
