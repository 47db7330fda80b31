"""The rules of the dynamic network, which every engine and the runtime share."""
