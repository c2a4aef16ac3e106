"""An example of a plug-in. Its protocol, in frame.pxd, was made up for it."""
