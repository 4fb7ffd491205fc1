"""`python -m fairexplain.cli`, which is how `accelerate launch` starts the command."""

from fairexplain.cli import main

if __name__ == "__main__":
    main()
