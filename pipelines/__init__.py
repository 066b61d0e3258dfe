"""Files in, files out. Internal: the command line is the public face of this package."""
