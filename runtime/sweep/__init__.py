"""`mesh-sweep`: runs a program at every point of a design space. It reaches the compiler only as a command."""
