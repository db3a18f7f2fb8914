"""`python -m streams` is `moorline`."""

from streams.cli.main import main

if __name__ == "__main__":
    main()
