"""The command line: each module parses arguments, calls the library and prints."""
