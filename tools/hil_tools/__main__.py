from hil_tools.cli import main

main()
