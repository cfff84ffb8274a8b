"""For `python -m scanpose` and `torchrun -m scanpose`."""

from scanpose.cli import main

main()
