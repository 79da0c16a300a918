from logic_vla.cli.main import main

main()
