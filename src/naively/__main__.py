from naively.cli.app import main

main()
