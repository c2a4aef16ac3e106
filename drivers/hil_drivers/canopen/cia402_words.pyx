"""The numbers of cia402_words.pxd, for Python."""
