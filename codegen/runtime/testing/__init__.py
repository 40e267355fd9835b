"""What generated tests stand on."""
