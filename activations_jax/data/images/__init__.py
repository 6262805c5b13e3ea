"""Image files, alone and in a folder per class."""
