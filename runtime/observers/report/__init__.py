"""`meshrun --report`: one page that shows where the cycles and the energy went."""
