"""The command line. Commands import the heavy libraries themselves, so that --help is quick."""
