"""What the votes say of annotators and of items."""
