from barncount.cli.app import main

main()
