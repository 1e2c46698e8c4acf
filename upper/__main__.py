from upper.cli.app import main

main()
