from opreg_cli.main import main

main()
