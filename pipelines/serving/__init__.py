"""The HTTP server. It needs the extra ``serve``, and no torch for an export."""
