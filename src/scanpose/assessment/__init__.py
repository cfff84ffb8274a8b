"""Tests of a positioning method on the six properties of Löffler, Riechel, Fischer and Mutschler (2018)."""
