"""What rlnli stores: a typed record of each file, its upgrades, and the folders around them."""
