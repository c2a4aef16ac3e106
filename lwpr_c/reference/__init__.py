"""Reading the files of Klanke and Vijayakumar's LWPR library, version 1.1 and later."""
