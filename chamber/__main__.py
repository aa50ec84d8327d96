from chamber.cli.main import main

main()
