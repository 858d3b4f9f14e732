"""`python -m fusescope` is the `fusescope` command."""

from fusescope.programs import command

if __name__ == "__main__":
    command()
