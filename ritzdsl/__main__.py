from ritzdsl.cli.main import main

main()
